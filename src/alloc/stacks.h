/* The stacks of a thread's cache: the fast paths of `malloc` and `free`, and of GC_free. */
#ifndef CGC_ALLOC_STACKS_H
#define CGC_ALLOC_STACKS_H

#include <string.h>

#include "alloc/cache.h"

/* NULL if it is empty. */
static ALWAYS_INLINE void *stack_pop(struct block_stack *stack) {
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

/* A malloc block. `size` is small. NULL if the cache has none. */
static ALWAYS_INLINE void *cache_pop(struct cache *cache, size_t size) {
    return stack_pop(&cache->stacks[KIND_MALLOC][class_for(size)]);
}

/* The same from this thread's cache, for any size. */
static ALWAYS_INLINE void *cached_block(size_t size) {
    return LIKELY(size <= LARGEST_SMALL_SIZE) ? cache_pop(fast_cache, size) : NULL;
}

/* False if the stack is full or the block looks free already. */
static ALWAYS_INLINE bool stack_push(struct block_stack *stack, void *block) {
    void **top = stack->top;
    if (UNLIKELY(top == stack->limit) || has_free_key(block))
        return false;
    *(any_word *)block = free_key((uintptr_t)block);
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
    const struct page *page = &heap.pages_by_address[(uintptr_t)block >> HEAP_PAGE_SHIFT];
    /* The low half of the product is the fraction that dividing by the slot size leaves. */
    uint32_t in_span = (uint32_t)offset - (page->first_page << HEAP_PAGE_SHIFT);
    return LIKELY(in_span * page->reciprocal < page->reciprocal) ? page : NULL;
}

static ALWAYS_INLINE struct block_stack *stack_for(struct cache *cache, const struct page *page) {
    _Static_assert(sizeof(struct block_stack) == FREE_CLASS_SCALE * sizeof(void *), "scale");
    return (struct block_stack *)((void **)cache->stacks[KIND_MALLOC] + page->free_class);
}

/* Frees a small malloc block; false if anything about it needs the slow path. */
static ALWAYS_INLINE bool cache_free(struct cache *cache, void *block) {
    const struct page *page = page_of_small_block(block);
    return page && stack_push(stack_for(cache, page), block);
}

/* A block of any kind but malloc, when its group is empty: one that was freed, or else one from the
   reserve. NULL if the cache has neither. */
static ALWAYS_INLINE void *cache_take_spare(struct cache *cache, unsigned kind, size_t size_class) {
    struct slot_group *group = &cache->groups[kind][size_class];
    void *block = kind < BUILT_IN_KINDS ? stack_pop(&cache->stacks[kind][size_class]) : NULL;
    if (!block)
        return cache_advance(cache, kind, size_class) ? group_take(group, group->size) : NULL;
    return kinds[kind].zeroed ? memset(block, 0, size_classes.of[size_class].size) : block;
}

/* The same, whether or not the group is empty. `size` is small. */
static ALWAYS_INLINE void *cache_take_any(struct cache *cache, unsigned kind, size_t size) {
    return cache_take(cache, kind, size) ?: cache_take_spare(cache, kind, class_for(size));
}

/* Fills an empty stack of malloc blocks. False when memory is out. */
bool cache_refill_stack(struct cache *cache, size_t size_class);
/* Returns part of a full stack to the arenas, or makes one that has no array yet. False when
   memory is out. */
bool cache_make_room(struct cache *cache, unsigned kind, size_t size_class);
/* Returns all that the stacks and shelves hold. */
void cache_flush_stacks(struct cache *cache);

/* For an allocation that goes to the heap. If that has grown, the cache returns to its first
   size. */
void cache_note_miss(struct cache *cache);

enum { LONGEST_STACK = 2048 };
/* How many blocks a stack holds until it grows. */
size_t first_capacity(size_t size_class);
static inline void **stack_bottom(const struct block_stack *stack) {
    return stack->limit - stack->capacity;
}

/* Malloc's are the last row, and the only one unless the thread has used another kind. */
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name being declared
#define FOR_EACH_STACK(stack, cache)                                                         \
    for (struct block_stack *stack = (cache)->stacks[(cache)->kinds_used ? 0 : KIND_MALLOC]; \
         stack < (struct block_stack *)(&(cache)->stacks + 1); stack++)
// NOLINTEND(bugprone-macro-parentheses)

/* For each kind, a bit for each class of which some thread has had a stack. */
extern INTERNAL uint64_t stacked_classes[KIND_LIMIT];

static inline bool stacks_exist(unsigned kind, size_t size_class) {
    return LOAD_RELAXED(stacked_classes[kind]) >> size_class & 1;
}

/* From now on, zero malloc slots as they enter a cache, so that old contents keep nothing alive. */
void cache_start_scrubbing(void);

#endif
