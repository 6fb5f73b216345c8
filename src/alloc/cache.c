/* Moves slots between a cache and the arenas. Both sides change under the arena's lock, which a
   collector holds while it stops threads, so it never sees a slot in both places or in neither. */
#include "alloc/cache.h"

#include <string.h>

#include "alloc/stacks.h"

/* A thread's first refills of a class are small, in case they are its last. */
enum { FIRST_REFILL_BYTES = 1024, REFILL_DOUBLINGS = 5, MOST_RESERVED_BYTES = 8192 };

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

struct slot_group cache_group(const struct cache *cache, unsigned kind, size_t size_class,
                              size_t number) {
    struct slot_group group = cache->groups[kind][size_class];
    if (number == 0)
        return group;
    if (size_class >= TINY_CLASSES)
        return (struct slot_group){0};
    const struct slot_reserve *reserve = &cache->reserves[kind][size_class];
    uintptr_t base = reserve->base + (number - 1) * 64 * group.size;
    uint64_t moved = base == group.base ? group.mask : 0;
    return (struct slot_group){reserve->masks[number - 1] & ~moved, base, group.size};
}

/* Whole groups that lie end to end are zeroed in one go. */
static void zero_groups(const struct slot_group *first, const uint64_t *following, size_t count) {
    struct slot_group group = *first;
    size_t group_bytes = 64 * group.size;
    for (size_t next = 0;; group.mask = following[next++]) {
        size_t bytes = group_bytes;
        for (; !~group.mask && next < count && !~following[next]; next++)
            bytes += group_bytes;
        if (!~group.mask)
            memset((void *)group.base, 0, bytes);
        else if (group.mask)
            zero_slots(&group);
        if (next == count)
            return;
        group.base += bytes;
    }
}

bool cache_refill_group(struct cache *cache, unsigned kind, size_t size_class) {
    if (cache_advance(cache, kind, size_class))
        return true;
    struct slot_group *group = &cache->groups[kind][size_class];
    size_t wanted = refill_count(cache, size_class), reserved = 0;
    uint64_t *following = NULL;
    cache->kinds_used |= 1U << kind;
    /* A cycle frees slots wherever they are, and the heap must not grow while they lie unused. */
    struct arena *arena = arena_with_room(cache->arena, kind, size_class);
    lock_acquire(&arena->lock);
    bool filled = arena_take(arena, kind, size_class, wanted, group);
    if (filled && size_class < TINY_CLASSES && wanted > 64) {
        struct slot_reserve *reserve = &cache->reserves[kind][size_class];
        reserved = min_size(wanted - 64, MOST_RESERVED_BYTES / group->size) / 64;
        reserved = min_size(reserved, RESERVED_GROUPS);
        reserve->base = group->base + 64 * group->size;
        reserve->used = 0;
        arena_take_following(arena, group, following = reserve->masks, reserved);
    }
    /* A kind's own scanner may be shown cached slots, so no cycle may find them unzeroed. */
    bool locked = kinds[kind].scan;
    if (!locked)
        lock_release(&arena->lock);
    if (kinds[kind].zeroed)
        zero_groups(group, following, reserved);
    if (locked)
        lock_release(&arena->lock);
    return filled;
}

static void give_groups(struct cache *cache, unsigned kind, size_t size_class) {
    struct slot_group *group = &cache->groups[kind][size_class];
    /* In the child of a fork, the thread may have been part-way through advancing. */
    for (size_t i = 0; size_class < TINY_CLASSES && i < RESERVED_GROUPS; i++)
        cache->reserves[kind][size_class].masks[i] =
            cache_group(cache, kind, size_class, i + 1).mask;
    while (group->mask || cache_advance(cache, kind, size_class)) {
        const struct page *page = page_of(group->base);
        struct arena *arena = arena_numbered(page->arena);
        lock_acquire(&arena->lock);
        arena_give(arena, &heap.spans[page->first_page], page_slot(page, group->base) / 64,
                   group->mask);
        group->mask = 0;
        lock_release(&arena->lock);
    }
}

void cache_flush(struct cache *cache) {
    cache_flush_stacks(cache);
    for (uint32_t rows = cache->kinds_used; rows; rows &= rows - 1)
        for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
            give_groups(cache, lowest_bit(rows), size_class);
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
