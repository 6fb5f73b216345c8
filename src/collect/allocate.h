/* The slow paths of allocating, freeing and resizing, for blocks of every kind. */
#ifndef CGC_COLLECT_ALLOCATE_H
#define CGC_COLLECT_ALLOCATE_H

#include "heap/heap.h"

/* Collects first if a cycle is due, and again before it gives up with NULL and ENOMEM. `alignment`
   is a power of two. A kind that asks to be zeroed always is. */
void *allocate_aligned(unsigned kind, size_t size, size_t alignment, bool zeroed);

static inline void *allocate(unsigned kind, size_t size) {
    return allocate_aligned(kind, size, GRANULE, false);
}

/* The block that starts at `pointer`. Aborts, naming `caller`, if it is free or is no block. */
struct block block_at(const void *pointer, const char *caller);
/* Frees a block that block_at gave. */
void release(const struct block *block);
/* False if the block would have to move. `zeroed` is about the pages that a large block gains. */
bool resize_in_place(const struct block *block, size_t size, bool zeroed);
/* The block at its new size, moved if need be; NULL if it had to stay as it was. */
void *reallocate(const struct block *block, size_t size);

#endif
