/* Each thread's store of free slots, and the fast paths that use it without a lock. A thread may
   be stopped anywhere in them: at every instruction a slot is in the cache, or in a register. */
#ifndef CGC_ALLOC_CACHE_H
#define CGC_ALLOC_CACHE_H

#include "heap/arena.h"

/* Free malloc blocks of one class, as a stack with NULL at the bottom. Its top entry is kept in
   `first`, one load away; a thread stopped part-way through a change has it in the array too. */
struct block_stack {
    _Alignas(32) void *first;
    void **top;
    void **limit;
};

struct cache {
    struct block_stack stacks[CLASS_COUNT];
    /* For every kind but malloc. The slots are zeroed already if the kind asks for it. */
    struct slot_group groups[KIND_LIMIT][CLASS_COUNT];
    uint32_t kinds_used; /* a bit for each row of `groups` */
    uint8_t refills[CLASS_COUNT];
    struct arena *arena;
    struct cache *next;
    bool in_use;
    void *blocks[];
};

/* This thread's cache, or one that is always both empty and full: before the first allocation,
   after the thread's destructors, and in modes that must see every call. */
extern INTERNAL __thread struct cache *fast_cache;

/* `size` is small. NULL if the cache has none. */
static ALWAYS_INLINE void *cache_pop(struct cache *cache, size_t size) {
    struct block_stack *stack = &cache->stacks[class_for(size)];
    any_word *block = stack->first;
    if (UNLIKELY(!block))
        return NULL;
    void **top = stack->top - 1;
    HOLD_POINTER(block);
    stack->first = *top;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stack->top = top;
    *block = 0;
    if (!block)
        __builtin_unreachable();
    return block;
}

/* False if the stack is full or the block looks free already. */
static ALWAYS_INLINE bool cache_push(struct cache *cache, size_t size_class, void *block) {
    struct block_stack *stack = &cache->stacks[size_class];
    void **top = stack->top;
    uintptr_t key = free_key((uintptr_t)block);
    if (UNLIKELY(top == stack->limit) || UNLIKELY(*(any_word *)block == key))
        return false;
    *(any_word *)block = key;
    *top = stack->first;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stack->top = top + 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stack->first = block;
    HOLD_POINTER(block);
    return true;
}

/* The page of a pointer that is the start of a small slot, or NULL. */
static ALWAYS_INLINE const struct page *page_of_small_block(const void *block) {
    uintptr_t offset = (uintptr_t)block - heap.start;
    if (UNLIKELY(offset >= LOAD_RELAXED(heap.size)))
        return NULL;
    const struct page *page = &heap.pages[offset >> HEAP_PAGE_SHIFT];
    /* The low half of the product is the fraction that dividing by the slot size leaves. */
    uint32_t in_span = (uint32_t)offset - (page->first_page << HEAP_PAGE_SHIFT);
    return LIKELY(in_span * page->reciprocal < page->reciprocal) ? page : NULL;
}

/* Frees a small malloc block; false if anything about it needs the slow path. */
static ALWAYS_INLINE bool cache_free(struct cache *cache, void *block) {
    const struct page *page = page_of_small_block(block);
    return page && cache_push(cache, page->free_class, block);
}

/* A block of any other kind. `size` is small. NULL if the cache has none. */
static ALWAYS_INLINE void *cache_take(struct cache *cache, unsigned kind, size_t size) {
    struct slot_group *group = &cache->groups[kind][class_for(size)];
    uint64_t mask = group->mask;
    if (UNLIKELY(!mask))
        return NULL;
    void *block = (void *)(group->base + lowest_bit(mask) * group->size);
    HOLD_POINTER(block);
    group->mask = mask & (mask - 1);
    if (!block)
        __builtin_unreachable();
    return block;
}

/* These fill an empty stack or group. False when memory is out. */
bool cache_refill_stack(struct cache *cache, size_t size_class);
bool cache_refill_group(struct cache *cache, unsigned kind, size_t size_class);
/* Returns half of a stack to the arenas, or everything that the cache holds. */
void cache_make_room(struct cache *cache, size_t size_class);
void cache_flush(struct cache *cache);
/* Frees a small block of any kind but malloc into its group; false if that holds other slots. */
bool cache_put(struct cache *cache, const struct block *block);
/* Frees a small block of any kind without a cache. */
void slot_free(const struct block *block);

/* How many blocks a stack holds when full. */
size_t stack_capacity(size_t size_class);
static inline void **stack_bottom(const struct cache *cache, size_t size_class) {
    return cache->stacks[size_class].limit - stack_capacity(size_class);
}
/* From now on, zero malloc slots as they enter a cache, so that old contents keep nothing alive. */
void cache_start_scrubbing(void);

#endif
