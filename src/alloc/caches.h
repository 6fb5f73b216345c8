/* Which cache belongs to which thread, and questions about all of them. */
#ifndef CGC_ALLOC_CACHES_H
#define CGC_ALLOC_CACHES_H

#include "alloc/stacks.h"

/* Guards the list of caches. It is taken before any arena's lock. */
extern INTERNAL struct lock caches_lock;
/* This thread's cache even when the fast paths may not use it; NULL if it has none. */
extern INTERNAL __thread struct cache *own_cache;

/* Makes every call take the slow path, in this thread and in those that start later. */
void caches_bypass_fast_paths(void);

/* A cache for one allocation: the thread's own, made now if need be, or a borrowed one if the
   thread is ending. NULL when memory is out. Follow with cache_close. */
struct cache *cache_open(void);
void cache_close(struct cache *cache);
/* The cache for a `free`; NULL if it is better done without. */
struct cache *cache_for_freeing(void);

/* Searches every thread's stacks for a small block. */
bool block_is_stacked(const struct block *block);

static ALWAYS_INLINE bool find_in_caches(const struct block *block, bool may_read) {
    const struct page *page = page_of(block->start);
    if (page->size_class == 0)
        return block->span->shelved;
    return (page->kind != KIND_MALLOC && own_cache && cache_holds(own_cache, page, block->slot)) ||
           (stacks_exist(page->kind, page->size_class) &&
            (!may_read || has_free_key((void *)block->start)) && block_is_stacked(block));
}

/* Whether an allocated slot is really free, in a cache. It looks in every thread's stacks, but in
   only this one's groups. */
static inline bool block_is_cached(const struct block *block) {
    return find_in_caches(block, true);
}

/* The same for a block that the program may have protected, if it can hold a whole page. */
static inline bool unreadable_block_is_cached(const struct block *block) {
    return find_in_caches(block, block->size < KILOBYTES(4));
}

/* Copies a span's bitmap of allocated slots, without the GC_* ones that any thread has cached.
   Malloc's stay in. The heap is locked or the world stopped. */
void caches_find_blocks_in_use(const struct span *span, uint64_t *bits);
/* Visits the cached slots, as masks for a word of their span's bitmaps. The world is stopped. */
typedef void slot_visitor(const struct span *span, size_t word, uint64_t mask);
void caches_visit_slots(slot_visitor *visit);
/* In the child of a fork: frees what the other threads had cached. */
void caches_drop_others(void);

#endif
