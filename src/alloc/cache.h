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
    signed char trend; /* 1 if it last overflowed, -1 if it last ran out */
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

/* Fills an empty group. False when memory is out. */
bool cache_refill_group(struct cache *cache, unsigned kind, size_t size_class);
/* Returns everything that the cache holds to the arenas. */
void cache_flush(struct cache *cache);
/* Frees a small block of any kind but malloc into its group; false if that holds other slots. */
bool cache_put(struct cache *cache, const struct block *block);
/* Frees a small block of any kind without a cache. */
void slot_free(const struct block *block);

/* How many slots the next refill of a class should take. */
size_t refill_count(struct cache *cache, size_t size_class);
void zero_slots(const struct slot_group *group);

#endif
