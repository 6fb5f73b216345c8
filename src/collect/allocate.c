/* Where the caches, the large blocks and the collector meet. */
#include "collect/allocate.h"

#include <errno.h>
#include <string.h>

#include "alloc/caches.h"
#include "base/log.h"
#include "base/options.h"
#include "collect/cycle.h"
#include "collect/malloc_cycle.h"
#include "collect/pacer.h"
#include "collect/quarantine.h"
#include "collect/runtime.h"
#include "collect/totals.h"
#include "heap/large.h"
#include "heap/page_runs.h"
#include "os/zone.h"

#define GIANT_SIZE MEGABYTES(32)

static void *take_small(unsigned kind, size_t size, bool zeroed) {
    struct cache *cache = cache_open();
    if (!cache)
        return NULL;
    size_t size_class = class_for(size);
    void *block = NULL;
    if (kind == KIND_MALLOC) {
        if (cache->stacks[kind][size_class].first || cache_refill_stack(cache, size_class))
            block = cache_pop(cache, size);
    } else {
        block = cache_take_any(cache, kind, size);
        if (!block && cache_refill_reserve(cache, kind, size_class))
            block = cache_take_spare(cache, kind, size_class);
    }
    cache_close(cache);
    if (block && zeroed && !kinds[kind].zeroed)
        memset(block, 0, size_classes.of[size_class].size);
    return block;
}

static void *take_shelved(struct cache *cache, size_t size, bool zeroed) {
    void *block = shelves_take(&cache->shelves, size);
    if (!block) {
        shelves_note_miss(&cache->shelves, &cache->allowance, size);
        cache_note_miss(cache);
    } else if (zeroed) {
        memset(block, 0, span_at((uintptr_t)block)->slot_size);
    }
    return block;
}

/* Modes that must see every call go without. */
static bool uses_shelves(unsigned kind) {
    return kind == KIND_MALLOC && !runtime.counts_calls && (own_cache || cache_for_freeing());
}

static void *take(unsigned kind, size_t size, size_t alignment, bool zeroed) {
    if (size <= LARGEST_SMALL_SIZE)
        return take_small(kind, size, zeroed);
    zeroed |= kinds[kind].zeroed || (kind == KIND_MALLOC && large_blocks_are_scrubbed());
    bool may_be_shelved = alignment <= HEAP_PAGE_SIZE && uses_shelves(kind);
    void *block = may_be_shelved ? take_shelved(own_cache, size, zeroed) : NULL;
    return block ? block : large_allocate(kind, size, alignment, zeroed, kind != KIND_MALLOC);
}

static NEVER_INLINE void *take_after_collecting(unsigned kind, size_t size, size_t alignment,
                                                bool zeroed) {
    if (own_cache)
        cache_flush(own_cache);
    if (pool_bytes(POOL_COLLECTED))
        cycle_run(POOL_COLLECTED, false);
    if (options.mode == MODE_PROTECT)
        cycle_run(POOL_MALLOC, false);
    void *block = take(kind, size, alignment, zeroed);
    if (!block)
        errno = ENOMEM;
    return block;
}

static void collect_if_due(enum pool pool, size_t size) {
    if (runtime.counts_calls)
        pacer_count(pool, size);
    if (UNLIKELY(pacer_is_due(pool)))
        cycle_run(pool, true);
}

void *allocate_aligned(unsigned kind, size_t size, size_t alignment, bool zeroed) {
    runtime_start();
    if (size > LARGEST_SIZE || alignment > LARGEST_SIZE) {
        errno = ENOMEM;
        return NULL;
    }
    size = aligned_size(size, alignment);
    collect_if_due(kinds[kind].pool, size);
    void *block = take(kind, size, alignment, zeroed);
    return LIKELY(block) ? block : take_after_collecting(kind, size, alignment, zeroed);
}

void find_block_at(const void *pointer, const char *caller, struct block *block) {
    bool allocated = heap_find_block((uintptr_t)pointer, block);
    if (allocated && block->start != (uintptr_t)pointer)
        log_fatal("%s(%p): invalid pointer, %zu bytes into a block", caller, pointer,
                  (size_t)((uintptr_t)pointer - block->start));
    if (!allocated || block_is_cached(block))
        log_fatal("%s(%p): double free, or an invalid pointer: no such block is allocated", caller,
                  pointer);
    if (UNLIKELY(block->span->has_verdicts))
        malloc_cycle_note_use(block);
}

static bool release_to_cache(struct cache *cache, const struct block *block) {
    const struct span *span = block->span;
    /* A group shows a double free even if the key is gone, which modes that check things want. */
    if (span->kind != KIND_MALLOC && (span->kind >= BUILT_IN_KINDS || runtime.counts_calls))
        return cache_put(cache, block);
    struct block_stack *stack = &cache->stacks[span->kind][span->size_class];
    if (stack->top == stack->limit && !cache_make_room(cache, span->kind, span->size_class))
        return false;
    /* find_block_at has shown that anything like a key here is the program's data. */
    *(any_word *)block->start = 0;
    return stack_push(stack, (void *)block->start);
}

void release(const struct block *block) {
    struct span *span = block->span;
    if (UNLIKELY(options.mode == MODE_PROTECT) && span->kind == KIND_MALLOC) {
        quarantine_block(block);
        return;
    }
    size_t *freed = &totals.freed[span_pool(span)];
    /* An atomic addition would cost more than the rest; threads may lose each other's counts. */
    if (runtime.counts_calls)
        ADD_RELAXED(*freed, block->size);
    else if (span->kind != KIND_MALLOC)
        STORE_RELAXED(*freed, LOAD_RELAXED(*freed) + block->size);
    if (span->size_class == 0) {
        void *start = (void *)block->start;
        if (!uses_shelves(span->kind) || !shelves_put(&own_cache->shelves, span, start))
            large_free(span, start);
        return;
    }
    struct cache *cache = cache_for_freeing();
    if (!cache || !release_to_cache(cache, block))
        slot_free(block);
}

bool resize_in_place(const struct block *block, size_t size, bool zeroed) {
    struct span *span = block->span;
    if (span->size_class)
        return size_suits_slot(size, block->size);
    if (size <= LARGEST_SMALL_SIZE || size > LARGEST_SIZE)
        return false;
    if (size > block->size)
        collect_if_due(span_pool(span), size - block->size);
    return large_resize(span, size, zeroed);
}

/* A giant gives up its pages as they are copied, so that it is never resident twice. */
static void move_contents(char *to, char *from, size_t size) {
    size_t done = 0;
    for (; size >= GIANT_SIZE && size - done >= HUGE_PAGE_SIZE; done += HUGE_PAGE_SIZE) {
        memcpy(to + done, from + done, HUGE_PAGE_SIZE);
        memory_discard(from + done, HUGE_PAGE_SIZE);
    }
    memcpy(to + done, from + done, size - done);
}

void *reallocate(const struct block *block, size_t size) {
    void *old = (void *)block->start;
    unsigned kind = block->span->kind;
    if (resize_in_place(block, size, kinds[kind].zeroed)) {
        HOLD_POINTER(old);
        return old;
    }
    int saved_errno = errno;
    void *moved = allocate(kind, size);
    if (!moved && size <= usable_size(block)) {
        errno = saved_errno;
        return old;
    }
    if (moved) {
        move_contents(moved, old, min_size(size, block->size));
        release(block);
    }
    return moved;
}
