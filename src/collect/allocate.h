/* The slow paths of allocating, freeing and resizing, for blocks of every kind. */
#ifndef CGC_COLLECT_ALLOCATE_H
#define CGC_COLLECT_ALLOCATE_H

#include "collect/totals.h"
#include "heap/heap.h"

/* Old contents matter only once a cycle has reclaimed something; see cache_start_scrubbing. */
static inline bool large_blocks_are_scrubbed(void) {
    return LOAD_RELAXED(totals.reclaimed[POOL_MALLOC]);
}

/* The size to ask for, to get a block that is aligned to a power of two. A span starts on a page,
   so its slots are as aligned as their size. */
static inline size_t aligned_size(size_t size, size_t alignment) {
    if (alignment <= GRANULE)
        return size;
    if (alignment > HEAP_PAGE_SIZE || size > LARGEST_SMALL_SIZE)
        return max_size(size, LARGEST_SMALL_SIZE + 1);
    size = align_up(max_size(size, 1), alignment);
    while (size <= LARGEST_SMALL_SIZE && size_classes.of[class_for(size)].size & (alignment - 1))
        size += alignment;
    return size;
}

/* Collects first if a cycle is due, and again before it gives up with NULL and ENOMEM. `alignment`
   is a power of two. A kind that asks to be zeroed always is. */
void *allocate_aligned(unsigned kind, size_t size, size_t alignment, bool zeroed);

static inline void *allocate(unsigned kind, size_t size) {
    return allocate_aligned(kind, size, GRANULE, false);
}

/* The block that starts at `pointer`. Aborts, naming `caller`, if it is free or is no block. */
void find_block_at(const void *pointer, const char *caller, struct block *block);
/* Frees a block that find_block_at gave. */
void release(const struct block *block);
/* False if the block would have to move. `zeroed` is about the pages that a large block gains. */
bool resize_in_place(const struct block *block, size_t size, bool zeroed);
/* The block at its new size, moved if need be; NULL if it had to stay as it was. */
void *reallocate(const struct block *block, size_t size);

#endif
