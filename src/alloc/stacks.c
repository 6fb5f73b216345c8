/* Moves malloc blocks between a cache and the arenas, under the arena's lock as cache.c does. */
#include "alloc/stacks.h"

enum { STACK_BYTES = 65536, LONGEST_STACK = 256, SHORTEST_STACK = 4 };

static bool scrubbing;

void cache_start_scrubbing(void) {
    STORE_RELAXED(scrubbing, true);
}

size_t stack_capacity(size_t size_class) {
    size_t fitting = STACK_BYTES / size_classes.of[size_class].size;
    return min_size(max_size(fitting, SHORTEST_STACK), LONGEST_STACK);
}

/* The unused end of a span is at a multiple of the slot size too; a key there stops its `free`. */
static void key_span_tail(const struct slot_group *group) {
    const struct span *span = &heap.spans[page_of(group->base)->first_page];
    uintptr_t tail = span_start(span) + span->slots * span->slot_size;
    if (tail % HEAP_PAGE_SIZE && tail == group->base + (highest_bit(group->mask) + 1) * group->size)
        *(any_word *)tail = free_key(tail);
}

bool cache_refill_stack(struct cache *cache, size_t size_class) {
    struct block_stack *stack = &cache->stacks[size_class];
    size_t wanted = min_size(refill_count(cache, size_class), stack_capacity(size_class) / 2);
    struct arena *arena = cache->arena;
    struct slot_group groups[8];
    size_t count = 0, total = 0;
    lock_acquire(&arena->lock);
    /* A new span is started only if the old ones gave nothing. */
    while (count < LENGTH_OF(groups) && total < wanted &&
           (count == 0 || arena->with_room[KIND_MALLOC][size_class]) &&
           arena_take(arena, KIND_MALLOC, size_class, wanted - total, &groups[count]))
        total += count_bits(groups[count++].mask);
    /* Filled downwards, so that blocks are handed out in address order. */
    void **next = stack->top + total;
    uintptr_t secret = heap.free_secret;
    *stack->top = NULL;
    stack->top = next;
    for (const struct slot_group *group = groups; group < groups + count; group++) {
        uintptr_t base = group->base, size = group->size;
        if (UNLIKELY(LOAD_RELAXED(scrubbing)))
            zero_slots(group);
        key_span_tail(group);
        for (uint64_t mask = group->mask; mask; mask &= mask - 1) {
            uintptr_t block = base + lowest_bit(mask) * size;
            *(any_word *)block = block ^ secret;
            *next-- = (void *)block;
        }
    }
    stack->first = *stack->top;
    lock_release(&arena->lock);
    return total > 0;
}

static void shrink_stack(struct cache *cache, size_t size_class, size_t length) {
    struct block_stack *stack = &cache->stacks[size_class];
    void **bottom = stack_bottom(cache, size_class) + length;
    while (stack->top > bottom) {
        struct arena *arena = arena_numbered(page_of((uintptr_t)stack->first)->arena);
        lock_acquire(&arena->lock);
        *stack->top = stack->first;
        stack->top = arena_give_blocks(arena, bottom, stack->top);
        stack->first = *stack->top;
        lock_release(&arena->lock);
    }
}

void cache_make_room(struct cache *cache, size_t size_class) {
    shrink_stack(cache, size_class, stack_capacity(size_class) / 2);
}

void cache_flush_stacks(struct cache *cache) {
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        shrink_stack(cache, size_class, 0);
}
