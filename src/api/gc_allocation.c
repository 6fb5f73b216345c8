/* The GC_* calls that make, resize, free and find blocks. */
#include "api/gc_allocation.h"

#include <string.h>

#include "alloc/caches.h"
#include "api/boehm/finalization.h"
#include "api/boehm/layer.h"
#include "collect/allocate.h"
#include "collect/layout.h"
#include "collect/totals.h"

static NEVER_INLINE void *allocate_or_fail(unsigned kind, size_t size) {
    boehm_start();
    if (UNLIKELY(LOAD_RELAXED(finalizers_are_overdue)))
        finalization_run_overdue();
    void *block = allocate(kind, padded(size));
    for (size_t retry = 0; UNLIKELY(!block) && retry < GC_max_retries; retry++)
        block = allocate(kind, padded(size));
    return LIKELY(block) ? block : GC_oom_fn(size);
}

NEVER_INLINE void *gc_allocate_slowly(unsigned kind, size_t size) {
    struct cache *cache = fast_cache;
    if (size && size < LARGEST_SMALL_SIZE && cache_advance(cache, kind, class_for(padded(size))))
        return cache_take(cache, kind, padded(size));
    return allocate_or_fail(kind, size);
}

EXPORT LINE_ALIGNED void *GC_malloc(size_t size) {
    return gc_allocate(KIND_NORMAL, size);
}

EXPORT LINE_ALIGNED void *GC_malloc_atomic(size_t size) {
    return gc_allocate(KIND_ATOMIC, size);
}

EXPORT void *GC_malloc_uncollectable(size_t size) {
    return gc_allocate(KIND_UNCOLLECTABLE, size);
}

/* Finds a small block of the two usual kinds, which is in use, where nothing counts the calls. */
static ALWAYS_INLINE bool find_usual_block(const void *pointer, struct block *block) {
    return fast_cache == own_cache && heap_find_block((uintptr_t)pointer, block) &&
           block->start == (uintptr_t)pointer && block->span->kind <= KIND_NORMAL &&
           block->span->size_class && !cache_holds(own_cache, block);
}

static ALWAYS_INLINE void free_usual_block(const struct block *block) {
    size_t *freed = &totals.freed[POOL_COLLECTED];
    STORE_RELAXED(*freed, LOAD_RELAXED(*freed) + block->size);
    if (!cache_put(own_cache, block))
        slot_free(block);
}

EXPORT void GC_free(void *pointer) {
    struct block usual;
    if (find_usual_block(pointer, &usual)) {
        free_usual_block(&usual);
    } else if (pointer) {
        struct block block = block_at(pointer, "GC_free");
        release(&block);
    }
}

static NEVER_INLINE void *resize(void *pointer, size_t size) {
    if (!pointer)
        return gc_allocate(KIND_NORMAL, size);
    struct block block = block_at(pointer, "GC_realloc");
    if (size == 0) {
        release(&block);
        return NULL;
    }
    if (UNLIKELY(kind_is_movable(block.span->kind)))
        log_fatal("GC_realloc(%p): a movable object cannot be resized", pointer);
    bool zeroed = kinds[block.span->kind].zeroed;
    char *resized = reallocate(&block, padded(size));
    if (!resized) {
        resized = GC_oom_fn(size);
        return resized ? memcpy(resized, pointer, min_size(size, block.size)) : NULL;
    }
    /* What was cut off must keep nothing alive, and must be zero if the block grows again. */
    if (zeroed && size < block.size)
        memset(resized + size, 0, min_size(GC_size(resized), block.size) - size);
    return resized;
}

EXPORT void *GC_realloc(void *pointer, size_t size) {
    struct block block;
    void *larger;
    if (size >= LARGEST_SMALL_SIZE || !find_usual_block(pointer, &block) ||
        padded(size) <= block.size ||
        !(larger = cache_take(own_cache, block.span->kind, padded(size))))
        return resize(pointer, size);
    memcpy(larger, pointer, block.size);
    free_usual_block(&block);
    return larger;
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
