/* Moves slots between a cache and the arenas. Both sides change under the arena's lock, which a
   collector holds while it stops threads, so it never sees a slot in both places or in neither. */
#include "alloc/cache.h"

#include <string.h>

enum { STACK_BYTES = 65536, LONGEST_STACK = 256, SHORTEST_STACK = 4 };
/* A thread's first refills of a class are small, in case they are its last. */
enum { FIRST_REFILL_BYTES = 1024, REFILL_DOUBLINGS = 5 };

static bool scrubbing;

void cache_start_scrubbing(void) {
    STORE_RELAXED(scrubbing, true);
}

size_t stack_capacity(size_t size_class) {
    size_t fitting = STACK_BYTES / size_classes.of[size_class].size;
    return min_size(max_size(fitting, SHORTEST_STACK), LONGEST_STACK);
}

static size_t refill_count(struct cache *cache, size_t size_class) {
    unsigned doublings = cache->refills[size_class];
    cache->refills[size_class] += doublings < REFILL_DOUBLINGS;
    return max_size((FIRST_REFILL_BYTES << doublings) / size_classes.of[size_class].size, 1);
}

static ALWAYS_INLINE void zero_each(const struct slot_group *group, size_t size) {
    for (uint64_t mask = group->mask; mask; mask &= mask - 1)
        memset((void *)(group->base + lowest_bit(mask) * size), 0, size);
}

static void zero_slots(const struct slot_group *group) {
    uint64_t mask = group->mask;
    /* Short runs of tiny slots are not worth a call each. */
    bool scattered = mask & (mask + (mask & -mask));
    if (scattered && group->size <= 4 * (size_t)GRANULE) {
        switch (group->size / GRANULE) {
        case 1:
            return zero_each(group, GRANULE);
        case 2:
            return zero_each(group, 2 * (size_t)GRANULE);
        case 3:
            return zero_each(group, 3 * (size_t)GRANULE);
        default:
            return zero_each(group, 4 * (size_t)GRANULE);
        }
    }
    while (mask) {
        struct range run = take_bit_run(&mask);
        memset((void *)(group->base + run.start * group->size), 0,
               (run.end - run.start) * group->size);
    }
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

bool cache_refill_group(struct cache *cache, unsigned kind, size_t size_class) {
    struct slot_group *group = &cache->groups[kind][size_class];
    size_t wanted = refill_count(cache, size_class);
    cache->kinds_used |= 1U << kind;
    /* A cycle frees slots wherever they are, and the heap must not grow while they lie unused. */
    struct arena *arena = arena_with_room(cache->arena, kind, size_class);
    lock_acquire(&arena->lock);
    bool filled = arena_take(arena, kind, size_class, wanted, group);
    lock_release(&arena->lock);
    if (kinds[kind].zeroed)
        zero_slots(group);
    return filled;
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

static void give_group(struct slot_group *group) {
    const struct page *page = page_of(group->base);
    struct arena *arena = arena_numbered(page->arena);
    lock_acquire(&arena->lock);
    arena_give(arena, &heap.spans[page->first_page], page_slot(page, group->base) / 64,
               group->mask);
    group->mask = 0;
    lock_release(&arena->lock);
}

void cache_flush(struct cache *cache) {
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        if (cache->stacks[size_class].first)
            shrink_stack(cache, size_class, 0);
        for (uint32_t rows = cache->kinds_used; rows; rows &= rows - 1)
            if (cache->groups[lowest_bit(rows)][size_class].mask)
                give_group(&cache->groups[lowest_bit(rows)][size_class]);
    }
}

bool cache_put(struct cache *cache, const struct block *block) {
    unsigned kind = block->span->kind;
    struct slot_group *group = &cache->groups[kind][block->span->size_class];
    uintptr_t base = block->start - block->slot % 64 * block->size;
    if (group->mask && group->base != base)
        return false;
    void *start = (void *)block->start;
    if (kinds[kind].zeroed)
        memset(start, 0, block->size);
    cache->kinds_used |= 1U << kind;
    group->base = base;
    group->size = block->size;
    STORE_RELEASE(group->mask, group->mask | (uint64_t)1 << (block->slot % 64));
    HOLD_POINTER(start);
    return true;
}

void slot_free(const struct block *block) {
    struct arena *arena = arena_numbered(block->span->arena);
    any_word *start = (any_word *)block->start;
    lock_acquire(&arena->lock);
    /* Until here a cycle could have found the block unreachable and freed it too. */
    HOLD_POINTER(start);
    *start = free_key(block->start);
    arena_give(arena, block->span, block->slot / 64, (uint64_t)1 << (block->slot % 64));
    lock_release(&arena->lock);
}
