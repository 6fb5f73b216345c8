/* The GC_* calls that make, resize, free and find blocks. */
#include "api/gc_allocation.h"

#include <string.h>

#include "alloc/caches.h"
#include "cgc.h"
#include "collect/allocate.h"
#include "collect/gc_cycle.h"

static void *out_of_memory(size_t size) {
    return gc_client.out_of_memory ? gc_client.out_of_memory(size) : NULL;
}

void *gc_allocate_slowly(unsigned kind, size_t size) {
    void *block = allocate(kind, size);
    return LIKELY(block) ? block : out_of_memory(size - !pointer_rules.only_displacements);
}

EXPORT void *GC_malloc(size_t size) {
    return gc_allocate(KIND_NORMAL, size);
}

EXPORT void *GC_malloc_atomic(size_t size) {
    return gc_allocate(KIND_ATOMIC, size);
}

EXPORT void *GC_malloc_uncollectable(size_t size) {
    return gc_allocate(KIND_UNCOLLECTABLE, size);
}

EXPORT void GC_free(void *pointer) {
    if (pointer) {
        struct block block = block_at(pointer, "GC_free");
        release(&block);
    }
}

EXPORT void *GC_realloc(void *pointer, size_t size) {
    if (!pointer)
        return gc_allocate(KIND_NORMAL, size);
    struct block block = block_at(pointer, "GC_realloc");
    if (size == 0) {
        release(&block);
        return NULL;
    }
    bool zeroed = kinds[block.span->kind].zeroed;
    char *resized = reallocate(&block, padded(size));
    if (!resized) {
        resized = out_of_memory(size);
        return resized ? memcpy(resized, pointer, min_size(size, block.size)) : NULL;
    }
    /* What was cut off must keep nothing alive, and must be zero if the block grows again. */
    if (zeroed && size < block.size)
        memset(resized + size, 0, min_size(GC_size(resized), block.size) - size);
    return resized;
}

EXPORT char *GC_strdup(const char *text) {
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    char *copy = gc_allocate(KIND_ATOMIC, size);
    return copy ? memcpy(copy, text, size) : NULL;
}

EXPORT void *GC_base(void *address) {
    struct block block;
    bool found = heap_find_block((uintptr_t)address, &block) && !block_is_cached(&block);
    return found ? (void *)block.start : NULL;
}

EXPORT size_t GC_size(const void *pointer) {
    struct block block;
    return heap_find_block((uintptr_t)pointer, &block) ? block.size : 0;
}
