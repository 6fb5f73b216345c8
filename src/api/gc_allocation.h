/* Allocation of GC_* blocks, for every entry point that does it. */
#ifndef CGC_API_GC_ALLOCATION_H
#define CGC_API_GC_ALLOCATION_H

#include "alloc/cache.h"
#include "mark/marker.h"

/* With the byte that keeps a pointer just past the end inside the block. */
static inline size_t padded(size_t size) {
    return size + (!pointer_rules.only_displacements & (size != SIZE_MAX));
}

/* On failure, the result of the program's out-of-memory handler. */
void *gc_allocate_slowly(unsigned kind, size_t size);

static ALWAYS_INLINE void *gc_allocate(unsigned kind, size_t size) {
    void *block = NULL;
    if (LIKELY(size < TINY_SIZE))
        block =
            cache_take_tiny(fast_cache, kind,
                            align_down(size + GRANULE - pointer_rules.only_displacements, GRANULE));
    else if (size < LARGEST_SMALL_SIZE)
        block = cache_take(fast_cache, kind, size + !pointer_rules.only_displacements);
    return LIKELY(block) ? block : gc_allocate_slowly(kind, size);
}

#endif
