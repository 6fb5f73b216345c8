/* Makes and interprets mark descriptors. A mark procedure's "stack pointer" is our marker. */
#include "api/boehm/descriptors.h"

#include <string.h>

#include "cgc/gc/gc_typed.h"
#include "collect/gc_cycle.h"
#include "os/meta.h"

enum { BITMAP_WORDS = GC_WORDSZ - GC_DS_TAG_BITS, LONG_LAYOUT_PROC = GC_RESERVED_MARK_PROCS - 1 };

/* For a type with a pointer beyond the reach of a bitmap descriptor. */
struct long_layout {
    size_t length;
    GC_word bitmap[];
};

static void scan_layout_words(struct marker *marker, const GC_word *object,
                              const struct long_layout *layout, size_t first, size_t end) {
    for (size_t word = first; word < min_size(end, layout->length); word++) {
        if (GC_get_bit(layout->bitmap, word))
            mark_word(marker, object[word]);
    }
}

static struct GC_ms_entry *scan_long_layout(GC_word *object, struct GC_ms_entry *marker,
                                            struct GC_ms_entry *limit, GC_word environment) {
    (void)limit;
    scan_layout_words((struct marker *)marker, object, (void *)environment, 0, SIZE_MAX);
    return marker;
}

static GC_mark_proc procedures[GC_MAX_MARK_PROCS] = {[LONG_LAYOUT_PROC] = scan_long_layout};
static unsigned procedure_count = GC_RESERVED_MARK_PROCS;

EXPORT unsigned GC_new_proc(GC_mark_proc procedure) {
    unsigned index = __atomic_fetch_add(&procedure_count, 1, __ATOMIC_RELAXED);
    if (index >= GC_MAX_MARK_PROCS)
        boehm_abort("a mark descriptor has room for only 64 mark procedures");
    procedures[index] = procedure;
    STORE_RELAXED(gc_client.forbids_minor_cycles, true);
    return index;
}

SYNONYM(GC_new_proc_inner, GC_new_proc);

EXPORT struct GC_ms_entry *GC_mark_and_push(void *pointer, struct GC_ms_entry *marker,
                                            struct GC_ms_entry *limit, void **source) {
    (void)limit;
    (void)source;
    mark_word((struct marker *)marker, (uintptr_t)pointer);
    return marker;
}

static GC_word descriptor_within(char *object, GC_word descriptor) {
    GC_signed_word offset = (GC_signed_word)(descriptor - GC_DS_PER_OBJECT);
    if (offset >= 0)
        return *(GC_word *)(object + offset);
    char *type = *(char **)object;
    return type ? *(GC_word *)(type - offset - GC_INDIR_PER_OBJ_BIAS) : GC_DS_LENGTH;
}

__thread struct marker *calling_marker;

/* A program that has not asked for threads may have procedures that are not safe in them. */
static void call_procedure(struct marker *marker, void *object, GC_word payload) {
    static struct lock one_at_a_time;
    struct GC_ms_entry *top = (struct GC_ms_entry *)marker;
    size_t index = payload % GC_MAX_MARK_PROCS;
    bool alone = index != LONG_LAYOUT_PROC && !boehm.expects_markers;
    if (alone)
        lock_acquire(&one_at_a_time);
    calling_marker = marker;
    procedures[index](object, top, top + 1, payload >> GC_LOG_MAX_MARK_PROCS);
    calling_marker = NULL;
    if (alone)
        lock_release(&one_at_a_time);
}

void descriptor_scan(struct marker *marker, void *object, size_t size, GC_word descriptor) {
    while ((descriptor & GC_DS_TAGS) == GC_DS_PER_OBJECT)
        descriptor = descriptor_within(object, descriptor);
    GC_word payload = descriptor >> GC_DS_TAG_BITS;
    switch (descriptor & GC_DS_TAGS) {
    case GC_DS_LENGTH:
        mark_range(marker, (uintptr_t)object, (uintptr_t)object + min_size(descriptor, size));
        break;
    case GC_DS_BITMAP:
        for (; payload; payload &= payload - 1) {
            size_t word = BITMAP_WORDS - 1 - lowest_bit(payload);
            if (word < size / sizeof(GC_word))
                mark_word(marker, ((GC_word *)object)[word]);
        }
        break;
    default:
        call_procedure(marker, object, payload);
    }
}

void descriptor_scan_part(struct marker *marker, struct range object, struct range part,
                          GC_word descriptor) {
    size_t size = object.end - object.start;
    size_t from = max_size(part.start, object.start) - object.start;
    size_t to = min_size(part.end, object.end) - object.start;
    GC_word payload = descriptor >> GC_DS_TAG_BITS;
    if ((descriptor & GC_DS_TAGS) == GC_DS_LENGTH)
        mark_range(marker, object.start + from, object.start + min_size(descriptor, to));
    else if ((descriptor & GC_DS_TAGS) == GC_DS_PROC &&
             payload % GC_MAX_MARK_PROCS == LONG_LAYOUT_PROC)
        scan_layout_words(marker, (GC_word *)object.start,
                          (void *)(payload >> GC_LOG_MAX_MARK_PROCS), from / sizeof(GC_word),
                          to / sizeof(GC_word));
    else if (from < BITMAP_WORDS * sizeof(GC_word))
        descriptor_scan(marker, (void *)object.start, size, descriptor);
}

EXPORT GC_descr GC_make_descriptor(const GC_word *bitmap, size_t words) {
    while (words && !GC_get_bit(bitmap, words - 1))
        words--;
    size_t pointers = 0;
    GC_descr compact = GC_DS_BITMAP;
    for (size_t word = 0; word < words; word++) {
        pointers += GC_get_bit(bitmap, word);
        if (word < BITMAP_WORDS)
            compact |= GC_get_bit(bitmap, word) << (GC_WORDSZ - 1 - word);
    }
    GC_descr every_word = words * sizeof(GC_word) | GC_DS_LENGTH;
    if (pointers == words)
        return every_word;
    if (words <= BITMAP_WORDS)
        return compact;
    size_t bitmap_bytes = (words + GC_WORDSZ - 1) / GC_WORDSZ * sizeof *bitmap;
    struct long_layout *layout = meta_alloc(sizeof *layout + bitmap_bytes);
    if (!layout)
        return every_word;
    layout->length = words;
    memcpy(layout->bitmap, bitmap, bitmap_bytes);
    return GC_MAKE_PROC(LONG_LAYOUT_PROC, (GC_word)layout);
}
