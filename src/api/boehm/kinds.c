/* Custom kinds, and the kinds behind typed blocks. */
#include "api/boehm/kinds.h"

#include <stdio.h>

#include "alloc/caches.h"
#include "api/boehm/descriptors.h"
#include "api/gc_allocation.h"
#include "cgc/gc/gc_typed.h"
#include "collect/layout.h"
#include "heap/page_runs.h"

typedef void block_scanner(struct marker *marker, unsigned kind, uintptr_t block, size_t size);

struct boehm_kind boehm_kinds[KIND_LIMIT];

static struct {
    struct lock lock;
    unsigned listed_atomic, typed, typed_array; /* made on first use */
} own_kinds;

/* A list from GC_generic_malloc_many stays whole, whether or not its kind's first word is scanned.
   Each link leads to a later slot among the same 64, which is seldom true of other data. */
static void follow_list(struct marker *marker, uintptr_t block, size_t size) {
    uintptr_t next = *(any_word *)block;
    if (next - block - size < 63 * size && (next - block) % size == 0 && heap_contains(next) &&
        page_of(next)->first_page == page_of(block)->first_page)
        mark_word(marker, next);
}

bool scanned_whole(struct marker *marker, uintptr_t block, size_t size) {
    if (!boehm.marker)
        mark_range(marker, block, block + size);
    return !boehm.marker;
}

static void scan_custom(struct marker *marker, unsigned number, uintptr_t block, size_t size) {
    if (scanned_whole(marker, block, size))
        return;
    const struct boehm_kind *kind = &boehm_kinds[number];
    follow_list(marker, block, size);
    descriptor_scan(marker, (void *)block, size, kind->descriptor + (kind->adds_size ? size : 0));
}

/* A typed block ends with its descriptor, and a typed array with all of this. */
struct array_layout {
    size_t count, element_size;
    GC_descr descriptor;
};

static void *tail_of(uintptr_t block, size_t size, size_t tail_size) {
    return (void *)(block + size - tail_size);
}

static void scan_typed(struct marker *marker, unsigned kind, uintptr_t block, size_t size) {
    (void)kind;
    const GC_descr *descriptor = tail_of(block, size, sizeof *descriptor);
    if (!scanned_whole(marker, block, size))
        descriptor_scan(marker, (void *)block, size, *descriptor);
}

static void scan_typed_array(struct marker *marker, unsigned kind, uintptr_t block, size_t size) {
    (void)kind;
    const struct array_layout *layout = tail_of(block, size, sizeof *layout);
    if (scanned_whole(marker, block, size) || !layout->descriptor)
        return;
    for (size_t i = 0; i < layout->count; i++)
        descriptor_scan(marker, (char *)block + i * layout->element_size, layout->element_size,
                        layout->descriptor);
}

/* A large block of any of those kinds is an array, if only of one element. */
static void scan_part_of_large(struct marker *marker, const struct span *span, struct range part) {
    const struct boehm_kind *kind = &boehm_kinds[span->kind];
    uintptr_t block = span_start(span);
    size_t size = span->slot_size;
    struct array_layout layout = {1, size, kind->descriptor + (kind->adds_size ? size : 0)};
    if (kinds[span->kind].scan == scan_typed)
        layout.descriptor = *(GC_descr *)tail_of(block, size, sizeof(GC_descr));
    else if (kinds[span->kind].scan == scan_typed_array)
        layout = *(struct array_layout *)tail_of(block, size, sizeof layout);
    if (scanned_whole(marker, part.start, part.end - part.start) || !layout.descriptor)
        return;
    uintptr_t end = min_size(part.end, block + layout.count * layout.element_size);
    for (uintptr_t at = part.start - (part.start - block) % layout.element_size; at < end;
         at += layout.element_size)
        descriptor_scan_part(marker, (struct range){at, at + layout.element_size}, part,
                             layout.descriptor);
}

static void scan_part(struct marker *marker, struct range part) {
    const struct span *span = span_at(part.start);
    if (!span->size_class)
        return scan_part_of_large(marker, span, part);
    size_t size = span->slot_size;
    for (uintptr_t at = part.start - (part.start - span_start(span)) % size; at < part.end;
         at += size)
        kinds[span->kind].scan(marker, span->kind, at, size);
}

static unsigned add_kind(const char *name, block_scanner *scan, bool zeroed) {
    int number = kind_add(&(struct kind){name, POOL_COLLECTED, true, zeroed, .scan = scan,
                                         .scan_part = scan ? scan_part : NULL});
    if (number < 0)
        boehm_abort("too many kinds of blocks: at most 24 can be added");
    return (unsigned)number;
}

static unsigned own_kind(unsigned *number, const char *name, block_scanner *scan, bool zeroed) {
    if (UNLIKELY(!LOAD_ACQUIRE(*number))) {
        lock_acquire(&own_kinds.lock);
        if (!*number)
            STORE_RELEASE(*number, add_kind(name, scan, zeroed));
        lock_release(&own_kinds.lock);
    }
    return *number;
}

unsigned listed_atomic_kind(void) {
    return own_kind(&own_kinds.listed_atomic, "atomic, from lists", scan_custom, false);
}

unsigned checked_kind(int number) {
    if (number < 0 || number >= KIND_LIMIT || number == KIND_MALLOC || !kinds[number].name)
        boehm_abort("no such kind of block");
    if (kind_is_movable((unsigned)number))
        boehm_abort("that kind is for movable objects, which come only from a layout");
    return (unsigned)number;
}

/* Slots come from the core's caches, so the array only has to exist. */
EXPORT void **GC_new_free_list(void) {
    static void *no_lists[GC_TINY_FREELISTS];
    return no_lists;
}

SYNONYM(GC_new_free_list_inner, GC_new_free_list);

EXPORT unsigned GC_new_kind(void **free_list, GC_word descriptor, int add_size, int zeroed) {
    (void)free_list;
    bool scans_every_word = descriptor == GC_DS_LENGTH && add_size;
    /* A descriptor or a mark procedure must never meet old contents. */
    unsigned number =
        add_kind("custom", scans_every_word ? NULL : scan_custom, zeroed || descriptor);
    kinds[number].scans_elsewhere = (descriptor & GC_DS_TAGS) >= GC_DS_PROC;
    if (kinds[number].scans_elsewhere)
        kinds[number].scan_part = NULL;
    boehm_kinds[number] = (struct boehm_kind){.descriptor = descriptor, .adds_size = add_size};
    return number;
}

SYNONYM(GC_new_kind_inner, GC_new_kind);

EXPORT int GC_get_kind_and_size(const void *pointer, size_t *size) {
    struct block block;
    if (!find_gc_block(pointer, &block))
        boehm_abort("GC_get_kind_and_size needs an allocated block");
    if (size)
        *size = block.size;
    bool listed = block.span->kind == LOAD_RELAXED(own_kinds.listed_atomic);
    return listed ? KIND_ATOMIC : block.span->kind;
}

EXPORT void GC_register_describe_type_fn(int kind, GC_describe_type_fn describe) {
    boehm_kinds[checked_kind(kind)].describe = describe;
}

void describe_type(void *block, char *name) {
    int kind = GC_get_kind_and_size(block, NULL);
    if (boehm_kinds[kind].describe)
        boehm_kinds[kind].describe(block, name);
    else
        (void)snprintf(name, GC_TYPE_DESCR_LEN, "%s", kinds[kind].name);
}

/* The tail also serves as the byte past the end. NULL if `*block` is not of that kind, because an
   out-of-memory handler gave it. */
static void *allocate_with_tail(unsigned kind, size_t size, size_t tail_size, void **block) {
    boehm_start();
    *block = gc_allocate(kind, saturating_add(size, tail_size - padded(0)));
    uintptr_t start = (uintptr_t)*block;
    if (!heap_contains(start) || page_of(start)->kind != kind)
        return NULL;
    return tail_of(start, span_at(start)->slot_size, tail_size);
}

EXPORT void *GC_malloc_explicitly_typed(size_t size, GC_descr descriptor) {
    void *block;
    unsigned kind = own_kind(&own_kinds.typed, "typed", scan_typed, true);
    GC_descr *tail = allocate_with_tail(kind, size, sizeof *tail, &block);
    if (tail)
        *tail = descriptor;
    return block;
}

SYNONYM(GC_malloc_explicitly_typed_ignore_off_page, GC_malloc_explicitly_typed);

EXPORT void *GC_calloc_explicitly_typed(size_t count, size_t size, GC_descr descriptor) {
    size_t total = saturating_multiply(count, size);
    void *block;
    unsigned kind = own_kind(&own_kinds.typed_array, "typed array", scan_typed_array, true);
    struct array_layout *layout = allocate_with_tail(kind, total, sizeof *layout, &block);
    if (layout && size) {
        layout->count = count;
        layout->element_size = size;
        STORE_RELEASE(layout->descriptor, descriptor);
    }
    return block;
}
