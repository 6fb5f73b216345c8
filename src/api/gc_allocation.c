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
    void *block = size < LARGEST_SMALL_SIZE && padded(size)
                      ? cache_take_spare(fast_cache, kind, class_for(padded(size)))
                      : NULL;
    return block ? block : allocate_or_fail(kind, size);
}

EXPORT LINE_ALIGNED void *GC_malloc(size_t size) {
    return gc_allocate(KIND_NORMAL, size);
}

EXPORT LINE_ALIGNED void *GC_malloc_atomic(size_t size) {
    return gc_allocate(KIND_ATOMIC, size);
}

/* For cgc_inline.h. */
SYNONYM(cgc_GC_malloc, GC_malloc) CGC_ALLOCATES;
SYNONYM(cgc_GC_malloc_atomic, GC_malloc_atomic) CGC_ALLOCATES;

EXPORT void *GC_malloc_uncollectable(size_t size) {
    return gc_allocate(KIND_UNCOLLECTABLE, size);
}

/* The page of a small block of a built-in kind that is certainly in use, where nothing counts the
   calls; otherwise NULL. */
static ALWAYS_INLINE const struct page *page_of_usual_block(const void *pointer) {
    const struct page *page = page_of_small_block(pointer);
    if (!page || page->kind >= KIND_MALLOC || !fast_cache->in_use)
        return NULL;
    size_t slot = page_slot(page, (uintptr_t)pointer);
    bool in_use = bitmap_test(heap.spans[page->first_page].allocated, slot) &&
                  !cache_holds(fast_cache, page, slot) && !has_free_key(pointer);
    return LIKELY(in_use) ? page : NULL;
}

static NEVER_INLINE void free_slowly(void *pointer) {
    struct block block;
    find_block_at(pointer, "GC_free", &block);
    release(&block);
}

static ALWAYS_INLINE void free_usual_block(void *pointer, const struct page *page) {
    size_t *freed = &totals.freed[kinds[page->kind].pool], size = page->slot_size;
    if (LIKELY(stack_push(&fast_cache->stacks[page->kind][page->size_class], pointer)))
        STORE_RELAXED(*freed, LOAD_RELAXED(*freed) + size);
    else
        free_slowly(pointer);
}

EXPORT void GC_free(void *pointer) {
    const struct page *page = page_of_usual_block(pointer);
    if (LIKELY(page))
        free_usual_block(pointer, page);
    else if (pointer)
        free_slowly(pointer);
}

/* What was cut off must keep nothing alive, and must be zero if the block grows again. */
static void *cut_off(char *block, unsigned kind, size_t size, size_t old_size) {
    if (kinds[kind].zeroed && size < old_size)
        memset(block + size, 0, old_size - size);
    return block;
}

static NEVER_INLINE void *resize(void *pointer, size_t size) {
    if (!pointer)
        return gc_allocate(KIND_NORMAL, size);
    struct block block;
    find_block_at(pointer, "GC_realloc", &block);
    if (size == 0) {
        release(&block);
        return NULL;
    }
    if (UNLIKELY(kind_is_movable(block.span->kind)))
        log_fatal("GC_realloc(%p): a movable object cannot be resized", pointer);
    unsigned kind = block.span->kind;
    char *resized = reallocate(&block, padded(size));
    if (!resized) {
        resized = GC_oom_fn(size);
        return resized ? memcpy(resized, pointer, min_size(size, block.size)) : NULL;
    }
    return cut_off(resized, kind, size, min_size(GC_size(resized), block.size));
}

EXPORT void *GC_realloc(void *pointer, size_t size) {
    const struct page *page =
        size && size < LARGEST_SMALL_SIZE ? page_of_usual_block(pointer) : NULL;
    if (!page)
        return resize(pointer, size);
    size_t old_size = page->slot_size;
    if (size_suits_slot(padded(size), old_size))
        return cut_off(pointer, page->kind, size, old_size);
    void *larger = size >= old_size ? cache_take_any(fast_cache, page->kind, padded(size)) : NULL;
    if (!larger)
        return resize(pointer, size);
    memcpy(larger, pointer, old_size);
    free_usual_block(pointer, page);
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
    bool found = heap_find_block((uintptr_t)address, &block) && !unreadable_block_is_cached(&block);
    return found ? (void *)block.start : NULL;
}

EXPORT size_t GC_size(const void *pointer) {
    struct block block;
    return heap_find_block((uintptr_t)pointer, &block) ? block.size : 0;
}
