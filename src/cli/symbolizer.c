/* Names from symbol tables and c++filt; files, lines and inlined frames from addr2line. */
#include "cli/symbolizer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/filter.h"
#include "cli/progress.h"
#include "cli/symbol_table.h"

/* The wanted places of one module. */
struct batch {
    const struct module *module;
    struct resolved_place *places;
    size_t count;
    size_t done_before; /* places in earlier batches */
};

void symbolizer_want(struct symbolizer *symbolizer, snapshot_place place, bool is_code) {
    struct resolved_place wanted = {.place = place, .is_code = is_code, .symbol = intern("")};
    if (table_add(&symbolizer->places, &place, sizeof place) == symbolizer->resolved.count)
        VECTOR_PUSH(symbolizer->resolved, wanted);
}

const struct resolved_place *symbolizer_get(const struct symbolizer *symbolizer,
                                            snapshot_place place) {
    return &symbolizer->resolved.items[table_find(&symbolizer->places, &place, sizeof place)];
}

/* A return address follows its call, and may be in the next line or even the next function. */
static uint64_t address_of(const struct resolved_place *place) {
    uint64_t offset = snapshot_place_offset(place->place);
    return place->is_code && offset ? offset - 1 : offset;
}

/* Drops what the linker and gcc add to a name: "@GLIBC_2.2.5", ".constprop.0", ".cold", ".1". */
static const char *without_suffix(const char *symbol) {
    char *name = formatted("%.*s", (int)strcspn(symbol, "@."), symbol);
    const char *interned = intern(*name ? name : symbol);
    free(name);
    return interned;
}

static void find_symbols(const struct batch *batch, const struct symbol_table *table) {
    for (struct resolved_place *place = batch->places; place < batch->places + batch->count;
         place++) {
        const struct symbol *symbol = symbol_table_find(table, address_of(place));
        if (symbol) {
            place->symbol = without_suffix(symbol->name);
            place->symbol_offset = address_of(place) - symbol->start;
        }
    }
}

static bool is_mangled(const char *symbol) {
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

static void demangle_symbols(const struct batch *batch) {
    struct filter filter;
    filter_open(&filter);
    for (size_t i = 0; i < batch->count; i++)
        if (is_mangled(batch->places[i].symbol))
            fprintf(filter.input, "%s\n", batch->places[i].symbol);
    if (ftell(filter.input) > 0)
        filter_start(&filter, (const char *[]){"c++filt", "--no-verbose", NULL});
    for (size_t i = 0; i < batch->count; i++) {
        const char *name = is_mangled(batch->places[i].symbol) ? filter_read_line(&filter) : NULL;
        if (name)
            batch->places[i].symbol = intern(name);
    }
    filter_close(&filter);
}

static struct frame frame_without_line(const struct batch *batch,
                                       const struct resolved_place *place) {
    return (struct frame){.function = place->symbol,
                          .file = intern(""),
                          .module = batch->module->path,
                          .offset = address_of(place)};
}

/* Reads "FILE:LINE", perhaps followed by " (discriminator N)". Unknown parts are "??" or "?". */
static void parse_location(char *location, struct frame *frame) {
    char *colon = strrchr(location, ':');
    if (!colon)
        return;
    *colon = '\0';
    /* A relative build directory comes out twice: "./io/./io/read.c". */
    char *again = starts_with(location, "./") ? strstr(location, "/./") : NULL;
    location = again ? again + 1 : location;
    frame->line = (uint32_t)strtoul(colon + 1, NULL, 10);
    if (frame->line && strcmp(location, "??") != 0)
        frame->file = intern(location);
    else
        frame->line = 0;
}

/* Reads the pairs of function and location that answer for `place`, and the line after them, which
   is the next address. */
static void read_frames(const struct batch *batch, struct resolved_place *place,
                        struct filter *filter) {
    VECTOR(struct frame) frames = {0};
    char *line;
    while ((line = filter_read_line(filter)) && !starts_with(line, "0x")) {
        struct frame frame = frame_without_line(batch, place);
        frame.function = intern(strcmp(line, "??") == 0 ? "" : line);
        if ((line = filter_read_line(filter)))
            parse_location(line, &frame);
        frame.inlined = true;
        VECTOR_PUSH(frames, frame);
    }
    if (frames.count > 1 || (frames.count == 1 && frames.items[0].line)) {
        struct frame *outermost = &frames.items[frames.count - 1];
        outermost->inlined = false;
        /* The symbol is the fuller name: debug information gives static C++ functions no scope. */
        if (*place->symbol && !is_mangled(place->symbol))
            outermost->function = place->symbol;
        place->frames.count = 0;
        for (size_t i = 0; i < frames.count; i++)
            VECTOR_PUSH(place->frames, frame_add(frames.items[i]));
    }
    free(frames.items);
}

/* The first time that GNU addr2line meets an inlined C++ function with no linkage name, it gives
   the name of the function around it. So each address is asked twice, and the second answer
   kept. */
enum { ASKINGS = 2 };

static bool find_lines(const struct batch *batch) {
    struct filter filter;
    filter_open(&filter);
    for (size_t i = 0; i < ASKINGS * batch->count; i++)
        if (batch->places[i / ASKINGS].is_code)
            fprintf(filter.input, "0x%" PRIx64 "\n", address_of(&batch->places[i / ASKINGS]));
    bool started = filter_start(&filter, (const char *[]){"addr2line", "-a", "-f", "-i", "-C", "-e",
                                                          batch->module->path, NULL});
    filter_read_line(&filter);
    for (size_t i = 0; i < ASKINGS * batch->count; i++) {
        if (batch->places[i / ASKINGS].is_code)
            read_frames(batch, &batch->places[i / ASKINGS], &filter);
        progress_set(batch->done_before + i / ASKINGS);
    }
    filter_close(&filter);
    return started;
}

/* False if there were lines to find and no addr2line. */
static bool resolve_batch(const struct batch *batch) {
    struct symbol_table table;
    symbol_table_open(&table, batch->module);
    find_symbols(batch, &table);
    demangle_symbols(batch);
    bool complete = !table.has_lines || find_lines(batch);
    symbol_table_close(&table);
    for (struct resolved_place *place = batch->places; place < batch->places + batch->count;
         place++)
        if (place->is_code && place->frames.count == 0)
            VECTOR_PUSH(place->frames, frame_add(frame_without_line(batch, place)));
    return complete;
}

static int by_place(const void *first, const void *second) {
    const struct resolved_place *one = first;
    const struct resolved_place *other = second;
    return COMPARE(one->place, other->place);
}

/* Brings each module's places together, in the order of address that suits addr2line's caches. */
static void sort_places(struct symbolizer *symbolizer) {
    qsort(symbolizer->resolved.items, symbolizer->resolved.count, sizeof(struct resolved_place),
          by_place);
    table_clear(&symbolizer->places);
    for (size_t i = 0; i < symbolizer->resolved.count; i++)
        table_add(&symbolizer->places, &symbolizer->resolved.items[i].place,
                  sizeof(snapshot_place));
}

void symbolizer_resolve(struct symbolizer *symbolizer) {
    struct resolved_place *places = symbolizer->resolved.items;
    size_t total = symbolizer->resolved.count;
    if (total == 0)
        return;
    sort_places(symbolizer);
    progress_start("looking up function names", total);
    bool complete = true;
    for (size_t start = 0, end = 0; start < total; start = end) {
        uint32_t module = snapshot_place_module(places[start].place);
        while (end < total && snapshot_place_module(places[end].place) == module)
            end++;
        struct batch batch = {&symbolizer->modules[module], places + start, end - start, start};
        complete &= resolve_batch(&batch);
    }
    progress_end();
    if (!complete)
        complain("cannot run addr2line, so frames have no file and line; install binutils");
}
