/* Moves slots between a cache and the arenas. Both sides change under the arena's lock, which a
   collector holds while it stops threads, so it never sees a slot in both places or in neither. */
#include "alloc/cache.h"

#include <string.h>

#include "alloc/stacks.h"

/* A thread's first refills of a class are small, in case they are its last. */
enum { FIRST_REFILL_BYTES = 1024, REFILL_DOUBLINGS = 5 };
/* Slots go from the reserve to the group a stretch at a time, while the next stretch is fetched.
   Memory takes about this much at once without holding up the processor. */
enum { STRETCH_BYTES = 4096, LARGEST_FETCHED_WITH_NEIGHBOURS = 128 };

size_t refill_count(struct cache *cache, size_t size_class) {
    unsigned doublings = cache->refills[size_class];
    cache->refills[size_class] += doublings < REFILL_DOUBLINGS;
    return max_size((FIRST_REFILL_BYTES << doublings) / size_classes.of[size_class].size, 1);
}

static ALWAYS_INLINE void zero_each(const struct slot_group *group, size_t size) {
    for (uint64_t mask = group->mask; mask; mask &= mask - 1)
        memset((void *)(group->base + lowest_bit(mask) * size), 0, size);
}

void zero_slots(const struct slot_group *group) {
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

static ALWAYS_INLINE struct slot_group reserved_group(const struct slot_reserve *reserve,
                                                      size_t word, size_t size) {
    return (struct slot_group){reserve->masks[word], reserve->start + word * 64 * size, size};
}

static ALWAYS_INLINE struct slot_group next_stretch(const struct slot_reserve *reserve,
                                                    const struct size_class *class) {
    struct slot_group group = reserved_group(reserve, lowest_bit(reserve->words), class->size);
    size_t slots = (size_t)STRETCH_BYTES * class->reciprocal >> 32;
    group.mask &= low_bits(slots + 1) << lowest_bit(group.mask);
    return group;
}

static ALWAYS_INLINE void prefetch_bytes(uintptr_t start, size_t size) {
    for (uintptr_t end = start + min_size(size, STRETCH_BYTES); start < end;
         start += 2 * CACHE_LINE) {
        prefetch_for_writing((void *)start);
        prefetch_for_writing((void *)(start + CACHE_LINE));
    }
}

static ALWAYS_INLINE void prefetch_slots(const struct slot_reserve *reserve,
                                         const struct size_class *class) {
    struct slot_group group = next_stretch(reserve, class);
    size_t first = lowest_bit(group.mask), size = group.size;
    if (size <= LARGEST_FETCHED_WITH_NEIGHBOURS)
        return prefetch_bytes(group.base + first * size,
                              (highest_bit(group.mask) + 1 - first) * size);
    for (; group.mask; group.mask &= group.mask - 1)
        prefetch_bytes(group.base + lowest_bit(group.mask) * size, size);
}

/* A kind's own scanner may be shown cached slots, so no cycle may find them unzeroed. */
static bool is_zeroed_early(unsigned kind) {
    return kinds[kind].zeroed && kinds[kind].scan;
}

bool cache_advance(struct cache *cache, unsigned kind, size_t size_class) {
    struct slot_group *group = &cache->groups[kind][size_class];
    struct slot_reserve *reserve = &cache->reserves[kind][size_class];
    const struct size_class *class = &size_classes.of[size_class];
    if (!reserve->words)
        return false;
    struct slot_group stretch = next_stretch(reserve, class);
    if (kinds[kind].zeroed && !is_zeroed_early(kind))
        zero_slots(&stretch);
    uint64_t *mask = &reserve->masks[lowest_bit(reserve->words)], rest = *mask ^ stretch.mask;
    group->base = stretch.base;
    STORE_RELEASE(group->mask, stretch.mask);
    STORE_RELEASE(*mask, rest);
    STORE_RELEASE(reserve->words, reserve->words & (reserve->words - !rest));
    if (reserve->words)
        prefetch_slots(reserve, class);
    else
        prefetch_bytes(reserve->next_start, 64 * (size_t) class->size);
    return true;
}

/* There is no class 0, so the first class has the masks of both. */
static size_t first_mask(size_t size_class) {
    return size_class == 1 ? 0 : size_class + EXTRA_MASKS * min_size(size_class, TINY_CLASSES);
}

/* Needs the arena's lock. */
static bool fill_reserve(struct cache *cache, struct arena *arena, unsigned kind,
                         size_t size_class) {
    struct slot_reserve *reserve = &cache->reserves[kind][size_class];
    reserve->masks = cache->reserved_masks[kind] + first_mask(size_class);
    const struct span *span =
        arena_take_bits(arena, kind, size_class, refill_count(cache, size_class), reserve->masks);
    if (!span)
        return false;
    cache->groups[kind][size_class].size = span->slot_size;
    reserve->start = span_start(span);
    reserve->next_start = arena_guess_next(arena, span);
    uint32_t words = 0;
    for (size_t word = 0; word < span_words(span); word++)
        words |= (uint32_t)(reserve->masks[word] != 0) << word;
    for (reserve->words = words; words && is_zeroed_early(kind); words &= words - 1) {
        struct slot_group group = reserved_group(reserve, lowest_bit(words), span->slot_size);
        zero_slots(&group);
    }
    return true;
}

bool cache_refill_reserve(struct cache *cache, unsigned kind, size_t size_class) {
    cache->kinds_used |= 1U << kind;
    /* A cycle frees slots wherever they are, and the heap must not grow while they lie unused. */
    struct arena *arena = arena_with_room(cache->arena, kind, size_class);
    lock_acquire(&arena->lock);
    bool filled = fill_reserve(cache, arena, kind, size_class);
    lock_release(&arena->lock);
    return filled;
}

static void give_slots(uintptr_t base, uint64_t *mask) {
    if (!*mask)
        return;
    const struct page *page = page_of(base);
    struct arena *arena = arena_numbered(page->arena);
    lock_acquire(&arena->lock);
    arena_give(arena, &heap.spans[page->first_page], page_slot(page, base) / 64, *mask);
    *mask = 0;
    lock_release(&arena->lock);
}

static void give_groups(struct cache *cache, unsigned kind, size_t size_class) {
    struct slot_group *group = &cache->groups[kind][size_class];
    struct slot_reserve *reserve = &cache->reserves[kind][size_class];
    for (; reserve->words; reserve->words &= reserve->words - 1) {
        size_t word = lowest_bit(reserve->words);
        uintptr_t base = reserved_group(reserve, word, group->size).base;
        /* In the child of a fork, the thread may have been part-way through advancing. */
        if (base == group->base)
            reserve->masks[word] &= ~group->mask;
        give_slots(base, &reserve->masks[word]);
    }
    give_slots(group->base, &group->mask);
}

void cache_flush(struct cache *cache) {
    cache_flush_stacks(cache);
    for (uint32_t rows = cache->kinds_used; rows; rows &= rows - 1)
        for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
            give_groups(cache, lowest_bit(rows), size_class);
}

bool cache_put(struct cache *cache, const struct block *block) {
    const struct span *span = block->span;
    struct slot_group *group = &cache->groups[span->kind][span->size_class];
    if (group->base != block->start - block->slot % 64 * block->size ||
        cache->reserves[span->kind][span->size_class].start != span_start(span))
        return false;
    void *start = (void *)block->start;
    if (kinds[span->kind].zeroed)
        memset(start, 0, block->size);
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
