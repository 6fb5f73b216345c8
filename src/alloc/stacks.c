/* Moves blocks between a cache's stacks and the arenas, under the arena's lock as cache.c does. */
#include "alloc/stacks.h"

#include "base/options.h"
#include "os/meta.h"

enum { FIRST_STACK_BYTES = 65536, LONGEST_FIRST_STACK = 256, SHORTEST_STACK = 4 };
enum { MOST_STACK_BYTES = 1 << 20 };
/* A stack that overflows more often than this in a row would do so at any length. */
enum { LONGEST_BURST = 16 };
enum { REFILLS_FOR_A_PAGE = 16, LONGEST_TREND = 8 * REFILLS_FOR_A_PAGE };
enum { LARGEST_ZEROED_INLINE = 128, LOOK_AHEAD = 4096 };

static bool scrubbing;
uint64_t stacked_classes[KIND_LIMIT] = {[KIND_MALLOC] = UINT64_MAX};

void cache_start_scrubbing(void) {
    STORE_RELAXED(scrubbing, true);
}

size_t first_capacity(size_t size_class) {
    size_t fitting = FIRST_STACK_BYTES / size_classes.of[size_class].size;
    return min_size(max_size(fitting, SHORTEST_STACK), LONGEST_FIRST_STACK);
}

/* The unused end of a span is at a multiple of the slot size too; a key there stops its `free`. */
static void key_span_tail(const struct span *span, const struct slot_group *group) {
    uintptr_t tail = span_start(span) + span->slots * span->slot_size;
    if (tail % HEAP_PAGE_SIZE && tail == group->base + (highest_bit(group->mask) + 1) * group->size)
        *(any_word *)tail = free_key(tail);
}

/* What a slot needs on its way into a cache. */
enum treatment { PREFETCHED, KEYED, ZEROED_AND_KEYED };

static ALWAYS_INLINE void treat(uintptr_t block, size_t size, uintptr_t secret,
                                enum treatment treatment) {
    typedef char granule __attribute__((vector_size(GRANULE), may_alias));
    for (size_t at = 0; treatment == ZEROED_AND_KEYED && at < size; at += GRANULE) {
        *(granule *)(block + at) = (granule){0};
        __asm__(""); /* or the loop becomes a call of memset */
    }
    if (treatment != KEYED)
        __builtin_prefetch((void *)(block + (treatment == PREFETCHED ? 0 : LOOK_AHEAD)), 1, 2);
    if (treatment != PREFETCHED)
        *(any_word *)block = block ^ secret;
}

static ALWAYS_INLINE void **push_slots(void **next, const struct slot_group *group,
                                       enum treatment treatment) {
    uintptr_t base = group->base, size = group->size, secret = heap.free_secret;
    uint64_t mask = group->mask, rest = mask;
    struct range run = take_bit_run(&rest);
    if (rest) {
        for (; mask; mask &= mask - 1) {
            uintptr_t block = base + lowest_bit(mask) * size;
            treat(block, size, secret, treatment);
            *next-- = (void *)block;
        }
        return next;
    }
#pragma GCC unroll 4
    for (uintptr_t block = base + run.start * size, left = run.end - run.start; left; left--) {
        treat(block, size, secret, treatment);
        *next-- = (void *)block;
        block += size;
    }
    return next;
}

/* Fills a stack downwards from `next`, so that blocks are handed out in address order. Writing keys
   waits for memory, and in recycled pages a freed block still has its own until it is overwritten.
   Leaks and protect mode need one in every cached slot. */
static void **push_group(void **next, const struct slot_group *group) {
    const struct span *span = span_at(group->base);
    bool scrubs = LOAD_RELAXED(scrubbing);
    key_span_tail(span, group);
    if (UNLIKELY(scrubs) && group->size <= LARGEST_ZEROED_INLINE)
        return push_slots(next, group, ZEROED_AND_KEYED);
    if (UNLIKELY(scrubs))
        zero_slots(group);
    if (span->recycled && !scrubs && options.mode != MODE_LEAKS && options.mode != MODE_PROTECT)
        return push_slots(next, group, PREFETCHED);
    return push_slots(next, group, KEYED);
}

static void shrink_stack(struct block_stack *stack, size_t length) {
    void **kept = stack_bottom(stack) + length;
    while (stack->top > kept) {
        struct arena *arena = arena_numbered(page_of((uintptr_t)stack->first)->arena);
        lock_acquire(&arena->lock);
        *stack->top = stack->first;
        stack->top = kept + arena_give_blocks(arena, kept + 1, (size_t)(stack->top - kept));
        stack->first = *stack->top;
        lock_release(&arena->lock);
    }
}

/* Under a lock, like every change of several fields, so that no collector or fork sees half. */
static void set_array(struct cache *cache, struct block_stack *stack, void **bottom,
                      size_t capacity) {
    lock_acquire(&cache->arena->lock);
    stack->top = bottom + (stack->top - stack_bottom(stack));
    stack->limit = bottom + capacity;
    stack->capacity = (uint16_t)capacity;
    lock_release(&cache->arena->lock);
}

/* The stack is empty. */
static NEVER_INLINE void double_capacity(struct cache *cache, size_t size_class) {
    struct block_stack *stack = &cache->stacks[KIND_MALLOC][size_class];
    size_t size = size_classes.of[size_class].size, capacity = stack->capacity;
    /* The array has one entry more, and a size just under a power of two. */
    size_t most = min_size(LONGEST_STACK - 1, MOST_STACK_BYTES / size);
    size_t added = min_size(capacity, most - capacity);
    if (!added || !allowance_draw(&cache->allowance, added * size))
        return;
    void **bottom =
        stack->has_long_array ? stack_bottom(stack) : meta_alloc((most + 1) * sizeof(void *));
    stack->has_long_array = bottom;
    if (bottom)
        set_array(cache, stack, bottom, capacity + added);
    else
        allowance_repay(&cache->allowance, added * size);
}

static void reset_capacity(struct cache *cache, size_t size_class) {
    struct block_stack *stack = &cache->stacks[KIND_MALLOC][size_class];
    size_t capacity = stack->has_long_array ? first_capacity(size_class) : stack->capacity;
    size_t added = stack->capacity - capacity;
    if (!added)
        return;
    shrink_stack(stack, capacity);
    set_array(cache, stack, stack_bottom(stack), capacity);
    allowance_repay(&cache->allowance, added * size_classes.of[size_class].size);
}

static void repay_allowance(struct cache *cache) {
    shelves_flush(&cache->shelves, &cache->allowance);
    for (size_t size_class = 1; cache->allowance.used && size_class < CLASS_COUNT; size_class++)
        reset_capacity(cache, size_class);
}

void cache_note_miss(struct cache *cache) {
    allowance_note_trip(&cache->allowance);
    if (UNLIKELY(allowance_is_recalled(&cache->allowance)))
        repay_allowance(cache);
}

/* Half a stack leaves room either way. One that keeps going the same way moves nearly all. */
static size_t batch_size(struct block_stack *stack, int direction) {
    size_t capacity = stack->capacity;
    int run = stack->trend * direction;
    stack->trend = (int16_t)(direction * (run <= 0 ? 1 : run + (run < LONGEST_TREND)));
    return run > 0 ? capacity - (capacity + 7) / 8 : capacity / 2;
}

bool cache_refill_stack(struct cache *cache, size_t size_class) {
    struct block_stack *stack = &cache->stacks[KIND_MALLOC][size_class];
    cache_note_miss(cache);
    /* It wants back what it has just given away. */
    if (stack->trend > 0 && stack->trend <= LONGEST_BURST)
        double_capacity(cache, size_class);
    size_t wanted = min_size(refill_count(cache, size_class), batch_size(stack, -1));
    struct arena *arena = cache->arena;
    struct slot_group groups[8];
    size_t count = 0, total = 0;
    lock_acquire(&arena->lock);
    /* A class that keeps growing gets longer stretches, which are quicker to fill and to walk. */
    size_t stretch_pages = stack->trend < 0 ? (size_t)-stack->trend / REFILLS_FOR_A_PAGE : 0;
    size_t spans = stretch_pages / size_classes.of[size_class].pages;
    if (spans > 1 && !arena->with_room[KIND_MALLOC][size_class])
        arena_add_spans(arena, KIND_MALLOC, size_class, spans);
    /* A new span is started only if the old ones gave nothing. */
    while (count < LENGTH_OF(groups) && total < wanted &&
           (count == 0 || arena->with_room[KIND_MALLOC][size_class]) &&
           arena_take(arena, KIND_MALLOC, size_class, wanted - total, &groups[count]))
        total += count_bits(groups[count++].mask);
    *stack->top = NULL;
    void **next = stack->top += total;
    for (size_t i = 0; i < count; i++)
        next = push_group(next, &groups[i]);
    stack->first = *stack->top;
    lock_release(&arena->lock);
    return total > 0;
}

static bool make_stack(struct cache *cache, unsigned kind, size_t size_class) {
    size_t capacity = first_capacity(size_class);
    void **bottom = meta_alloc((capacity + 1) * sizeof *bottom);
    if (!bottom)
        return false;
    __atomic_fetch_or(&stacked_classes[kind], (uint64_t)1 << size_class, __ATOMIC_RELAXED);
    cache->kinds_used |= 1U << kind;
    set_array(cache, &cache->stacks[kind][size_class], bottom, capacity);
    return true;
}

bool cache_make_room(struct cache *cache, unsigned kind, size_t size_class) {
    struct block_stack *stack = &cache->stacks[kind][size_class];
    if (!stack->capacity)
        return make_stack(cache, kind, size_class);
    if (kind != KIND_MALLOC) {
        shrink_stack(stack, stack->capacity / 2);
        return true;
    }
    allowance_note_trip(&cache->allowance);
    if (stack->trend >= LONGEST_BURST)
        reset_capacity(cache, size_class);
    shrink_stack(stack, stack->capacity - batch_size(stack, 1));
    return true;
}

void cache_flush_stacks(struct cache *cache) {
    FOR_EACH_STACK(stack, cache) {
        shrink_stack(stack, 0);
        stack->trend = 0;
    }
    repay_allowance(cache);
}
