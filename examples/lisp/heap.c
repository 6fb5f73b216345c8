/* The layouts of the Lisp's objects, and the table of symbols. */
#include <stddef.h>
#include <string.h>

#include "lisp.h"

enum { SYMBOL_BUCKETS = 1024 };

const struct cgc_layout *two_values;

/* Lists of symbols. They are in a vector because a global array would pin their first pairs. */
static value *symbols;

#ifdef ON_BOEHM

static void make_layouts(void) {
    fail("Boehm's collector has no movable objects", NIL);
}

static value *new_vector(size_t length) {
    return checked(GC_malloc(length * sizeof(value)));
}

static struct symbol *new_symbol(size_t name_size) {
    return checked(GC_malloc(offsetof(struct symbol, name) + name_size));
}

size_t identity_hash(value object) {
    return object / sizeof(struct pair);
}

void heap_compact(void) {
    GC_gcollect_and_unmap();
}

void heap_print_statistics(void) {
    printf("collections: %lu\nheap KiB: %zu\n", GC_get_gc_no(), GC_get_heap_size() >> 10);
}

#else

static const cgc_layout *vector_layout, *symbol_layout;

/* `size` bytes that start with `count` values, of which the odd ones are no pointers. */
static const cgc_layout *values_layout(size_t size, size_t count) {
    const size_t offsets[] = {0, sizeof(value)};
    return cgc_layout_tagged(cgc_layout_new(size, offsets, count), CGC_ODD_IMMEDIATES);
}

static void make_layouts(void) {
    two_values = values_layout(2 * sizeof(value), 2);
    vector_layout = cgc_layout_array(NULL, values_layout(sizeof(value), 1));
    symbol_layout = cgc_layout_array(values_layout(offsetof(struct symbol, name), 1),
                                     cgc_layout_new(sizeof(char), NULL, 0));
}

static value *new_vector(size_t length) {
    return checked(vector_layout ? cgc_new_array(vector_layout, length)
                                 : GC_malloc(length * sizeof(value)));
}

static struct symbol *new_symbol(size_t name_size) {
    return checked(symbol_layout ? cgc_new_array(symbol_layout, name_size)
                                 : GC_malloc(offsetof(struct symbol, name) + name_size));
}

size_t identity_hash(value object) {
    return cgc_identity_hash((void *)object);
}

void heap_compact(void) {
    cgc_compact();
}

void heap_print_statistics(void) {
    struct cgc_stats stats;
    cgc_get_stats(&stats, sizeof stats);
    printf("collections: %zu\nheap KiB: %zu\nlive KiB: %zu\nallocated KiB: %zu\nmoved KiB: %zu\n"
           "paused ms: %zu\n",
           stats.collections, stats.heap_bytes >> 10, stats.live_bytes >> 10,
           stats.allocated_bytes >> 10, stats.moved_bytes >> 10, stats.pause_total_ns / 1000000);
}

#endif

void heap_start(bool movable) {
    GC_INIT();
    if (movable)
        make_layouts();
    symbols = new_vector(SYMBOL_BUCKETS);
}

value *grow_vector(const value *old, size_t used, size_t length) {
    value *vector = new_vector(length);
    return used ? memcpy(vector, old, used * sizeof *old) : vector;
}

value intern(const char *name) {
    size_t hash = 0, size = strlen(name) + 1;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 31 + (unsigned char)*letter;
    value *bucket = &symbols[hash % SYMBOL_BUCKETS];
    for (value rest = *bucket; rest; rest = as_pair(rest)->cdr)
        if (strcmp(as_symbol(as_pair(rest)->car)->name, name) == 0)
            return as_pair(rest)->car;
    struct symbol *symbol = new_symbol(size);
    memcpy(symbol->name, name, size);
    *bucket = cons((value)symbol + SYMBOL, *bucket);
    return (value)symbol + SYMBOL;
}
