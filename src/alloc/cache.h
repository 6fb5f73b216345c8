/* Each thread's store of free slots, and the fast paths that use it without a lock. A thread may
   be stopped anywhere in them: at every instruction a slot is in the cache, or in a register. */
#ifndef CGC_ALLOC_CACHE_H
#define CGC_ALLOC_CACHE_H

#include "alloc/shelves.h"
#include "heap/arena.h"

/* Free blocks of one kind and class, as a stack with NULL at the bottom. Its top entry is kept in
   `first`, one load away; a thread stopped part-way through a change has it in the array too. */
struct block_stack {
    _Alignas(32) void *first;
    void **top;
    void **limit;
    uint16_t capacity;
    int16_t trend; /* how often in a row it has overflowed; below zero, run out */
    bool has_long_array;
};

/* Up to this size the number of a class is its size in granules. */
enum { TINY_CLASSES = 16, TINY_SIZE = TINY_CLASSES * GRANULE };
/* A span has SLOT_WORDS groups in the first class, at most half as many in the other classes below
   TINY_SIZE, and one in the rest. */
enum {
    EXTRA_MASKS = SLOT_WORDS / 2 - 1,
    MASKS_OF_A_KIND = CLASS_COUNT + TINY_CLASSES * EXTRA_MASKS
};

/* The slots of one span that were taken under one lock, and are not yet in the group. For most
   kinds they still have their old contents. */
struct slot_reserve {
    _Alignas(32) uintptr_t start; /* of the span */
    uintptr_t next_start;         /* of the next refill, probably */
    uint64_t *masks;              /* as in the span's bitmaps */
    uint32_t words;               /* a bit for each of them that is not 0 */
};

/* The fast paths write to the first half of an entry of 32 bytes. A processor holds up a load that
   has the same offset in its page as a recent store, so the globals that they read lie in a second
   half. */
_Static_assert(offsetof(struct heap, start) % 32 == 16 && offsetof(struct heap, size) % 32 == 24 &&
                   offsetof(struct heap, pages_by_address) % 32 == 16 &&
                   offsetof(struct heap, free_secret) % 32 == 24,
               "the heap's hottest fields alias no entry of a cache");

struct cache {
    /* For every kind but malloc. The slots are zeroed already if the kind asks for it. */
    struct slot_group groups[KIND_LIMIT][CLASS_COUNT];
    /* All of malloc's slots, and the blocks of other kinds that the program has freed. */
    struct block_stack stacks[BUILT_IN_KINDS][CLASS_COUNT];
    struct slot_reserve reserves[KIND_LIMIT][CLASS_COUNT];
    uint64_t reserved_masks[KIND_LIMIT][MASKS_OF_A_KIND];
    uint32_t kinds_used; /* a bit for each row of `groups` and `stacks` */
    uint8_t refills[CLASS_COUNT];
    struct arena *arena;
    struct cache *next;
    bool in_use;
    struct allowance allowance;
    struct shelves shelves;
    void *blocks[];
};

/* This thread's cache, or one that is always both empty and full: before the first allocation,
   after the thread's destructors, and in modes that must see every call. */
extern INTERNAL __thread struct cache *fast_cache;

static ALWAYS_INLINE void *group_take(struct slot_group *group, size_t size) {
    uint64_t mask = group->mask;
    if (UNLIKELY(!mask))
        return NULL;
    void *block = (void *)(group->base + lowest_bit(mask) * size);
    HOLD_POINTER(block);
    group->mask = mask & (mask - 1);
    /* A cached slot is not scanned, so the caller's stores must come after this one. */
    HOLD_POINTER(block);
    if (!block)
        __builtin_unreachable();
    return block;
}

/* A block of any kind but malloc. `size` is small. NULL if the cache has none at hand. */
static ALWAYS_INLINE void *cache_take(struct cache *cache, unsigned kind, size_t size) {
    struct slot_group *group = &cache->groups[kind][class_for(size)];
    return group_take(group, group->size);
}

/* The same without a table, for a multiple of GRANULE up to TINY_SIZE. It has none of size 0. */
static ALWAYS_INLINE void *cache_take_tiny(struct cache *cache, unsigned kind, size_t size) {
    char *group = (char *)cache->groups[kind] + size * (sizeof(struct slot_group) / GRANULE);
    return group_take((struct slot_group *)group, size);
}

/* Fills an empty group from its reserve; false if that is empty too. A thread that is stopped here
   may have the slots in both. */
bool cache_advance(struct cache *cache, unsigned kind, size_t size_class);

/* Whether a small block of any kind but malloc is in a group or a reserve of this cache. */
static ALWAYS_INLINE bool cache_holds(const struct cache *cache, const struct page *page,
                                      size_t slot) {
    const struct slot_reserve *reserve = &cache->reserves[page->kind][page->size_class];
    /* A group's slots are of its reserve's span. */
    if (LIKELY(reserve->start != page_start(page->first_page)))
        return false;
    const struct slot_group *group = &cache->groups[page->kind][page->size_class];
    bool in_group = group->base == reserve->start + slot / 64 * 64 * group->size;
    return (reserve->masks[slot / 64] | (in_group ? group->mask : 0)) >> (slot % 64) & 1;
}

/* Fills an empty reserve. False when memory is out. */
bool cache_refill_reserve(struct cache *cache, unsigned kind, size_t size_class);
/* Returns everything that the cache holds to the arenas. */
void cache_flush(struct cache *cache);
/* Frees a small block of any kind but malloc into its group; false if it is not of that. */
bool cache_put(struct cache *cache, const struct block *block);
/* Frees a small block of any kind without a cache. */
void slot_free(const struct block *block);

/* How many slots the next refill of a class should take. */
size_t refill_count(struct cache *cache, size_t size_class);
void zero_slots(const struct slot_group *group);

#endif
