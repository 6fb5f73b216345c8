/* Blocks that have a span to themselves. */
#ifndef CGC_HEAP_LARGE_H
#define CGC_HEAP_LARGE_H

#include "base/options.h"
#include "heap/heap.h"

/* Far beyond any heap, and small enough that sums of sizes cannot overflow. */
#define LARGEST_SIZE ((size_t)1 << 46)

/* From this size, a malloc block that may be reclaimed stops short of its span's end. The address
   of the next block is then not also one past this one's end, and does not keep it. */
#define PADDED_SIZE KILOBYTES(512)

static inline size_t usable_size(const struct block *block) {
    return block->size - (block->span->padded ? GRANULE : 0);
}

static inline size_t whole_pages(size_t size) {
    return align_up(max_size(size, 1), HEAP_PAGE_SIZE) >> HEAP_PAGE_SHIFT;
}

static inline bool large_is_padded(unsigned kind, size_t size) {
    return (kind == KIND_MALLOC) & (size >= PADDED_SIZE) & (options.mode == MODE_COLLECT);
}

static inline size_t large_pages(unsigned kind, size_t size) {
    return whole_pages(size + (large_is_padded(kind, size) ? GRANULE : 0));
}

/* Whether resizing the block to a large size would change nothing. */
bool large_has_size(const struct span *span, size_t size);

/* NULL when memory is out. `dense` is as for page_runs_take. */
void *large_allocate(unsigned kind, size_t size, size_t alignment, bool zeroed, bool dense);
/* Makes the block at least `size` long without moving it, if the pages after it allow. */
bool large_resize(struct span *span, size_t size, bool zeroed);
void large_free(struct span *span, void *block);

#endif
