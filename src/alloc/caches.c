/* The list of caches. One that a finished thread leaves is emptied, and used by the next. */
#include "alloc/caches.h"

#include <pthread.h>

#include "os/meta.h"

/* A thread that only frees a few blocks, perhaps after its destructors have run, needs no cache.
   Nor does it then reuse blocks that share cache lines with those of the thread that made them. */
enum { FREES_BEFORE_CACHE = 16 };

/* Never written. */
static struct cache no_cache;

__thread struct cache *fast_cache = &no_cache;
EXPORT extern __thread struct cache *cgc_free_slots __attribute__((alias("fast_cache")));
_Static_assert(offsetof(struct cache, groups) == 0 && sizeof(struct slot_group) == 32 &&
                   offsetof(struct slot_group, mask) == 0 &&
                   offsetof(struct slot_group, base) == 8 &&
                   offsetof(struct slot_group, size) == 16 && CLASS_COUNT == 61 &&
                   KIND_ATOMIC == 0 && KIND_NORMAL == 1 && TINY_CLASSES >= 16,
               "programs have the layout of cgc_inline.h compiled in");

__thread struct cache *own_cache;
static __thread bool thread_ending;
static __thread unsigned char uncached_frees;

struct lock caches_lock;

static struct {
    struct cache *first;
    struct meta_array spare;
    bool bypassed;
    bool has_key;
    pthread_key_t key;
} caches;

void caches_bypass_fast_paths(void) {
    caches.bypassed = true;
    fast_cache = &no_cache;
}

static struct cache *create(void) {
    size_t blocks = 0;
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        blocks += 1 + first_capacity(size_class);
    struct cache *cache = meta_alloc(sizeof *cache + blocks * sizeof(void *));
    if (!cache)
        return NULL;
    void **next = cache->blocks;
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        size_t capacity = first_capacity(size_class);
        cache->stacks[KIND_MALLOC][size_class] = (struct block_stack){
            .top = next, .limit = next + capacity, .capacity = (uint16_t)capacity};
        next += capacity + 1; /* `first` is put there during a flush */
    }
    cache->next = caches.first;
    STORE_RELEASE(caches.first, cache);
    return cache;
}

static void set_aside(struct cache *cache) {
    struct cache **spare = meta_array_append(&caches.spare, sizeof(struct cache *));
    if (spare)
        *spare = cache;
    cache->in_use = false;
}

static void retire(struct cache *cache) {
    cache_flush(cache);
    arena_leave(cache->arena);
    for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++)
        cache->refills[size_class] = 0;
    lock_acquire(&caches_lock);
    set_aside(cache);
    lock_release(&caches_lock);
}

static void end_thread(void *cache) {
    thread_ending = true;
    fast_cache = &no_cache;
    own_cache = NULL;
    retire(cache);
}

static struct cache *acquire(void) {
    lock_acquire(&caches_lock);
    if (!caches.has_key)
        caches.has_key = pthread_key_create(&caches.key, end_thread) == 0;
    struct cache **spare = caches.spare.items;
    struct cache *cache = caches.spare.count ? spare[--caches.spare.count] : create();
    if (cache) {
        cache->in_use = true;
        cache->arena = arena_join();
    }
    if (cache && !cache->arena) {
        set_aside(cache);
        cache = NULL;
    }
    lock_release(&caches_lock);
    return cache;
}

struct cache *cache_open(void) {
    if (LIKELY(own_cache))
        return own_cache;
    struct cache *cache = acquire();
    if (cache && !thread_ending) {
        own_cache = cache;
        if (!caches.bypassed)
            fast_cache = cache;
        /* Last, because it may call calloc. */
        if (caches.has_key)
            pthread_setspecific(caches.key, cache);
    }
    return cache;
}

void cache_close(struct cache *cache) {
    if (cache != own_cache)
        retire(cache);
}

struct cache *cache_for_freeing(void) {
    if (own_cache || thread_ending)
        return own_cache;
    return uncached_frees++ < FREES_BEFORE_CACHE ? NULL : cache_open();
}

/* Clears the bits of a span's blocks that are in a stack, which may be changing. */
static void clear_stacked(const struct block_stack *stack, const struct span *span,
                          uint64_t *bits) {
    uintptr_t start = span_start(span), size = span->pages * HEAP_PAGE_SIZE;
    void *block = LOAD_RELAXED(stack->first);
    void **top = LOAD_RELAXED(stack->top), **bottom = stack_bottom(stack);
    /* The two are of different arrays if the stack is just moving to a longer one. */
    for (void **entry = bottom;; block = *entry++) {
        if ((uintptr_t)block - start < size)
            bitmap_clear(bits, page_slot(page_of(start), (uintptr_t)block));
        if (top - bottom > LONGEST_STACK || entry >= top)
            return;
    }
}

/* Caches are never freed, so this takes no lock. */
bool block_is_stacked(const struct block *block) {
    const struct span *span = block->span;
    slot_bits bits = {0};
    bitmap_set(bits, block->slot);
    for (struct cache *cache = LOAD_ACQUIRE(caches.first); cache; cache = cache->next)
        clear_stacked(&cache->stacks[span->kind][span->size_class], span, bits);
    return !bitmap_test(bits, block->slot);
}

/* The lock keeps a reserve on one span, but its thread may be moving the group along. */
static void clear_grouped(const struct cache *cache, const struct span *span, uint64_t *bits) {
    const struct slot_reserve *reserve = &cache->reserves[span->kind][span->size_class];
    const struct slot_group *group = &cache->groups[span->kind][span->size_class];
    if (reserve->start != span_start(span))
        return;
    for (size_t word = 0; word < span_words(span); word++)
        bits[word] &= ~LOAD_ACQUIRE(reserve->masks[word]);
    uintptr_t base = LOAD_ACQUIRE(group->base);
    uint64_t mask = LOAD_ACQUIRE(group->mask);
    if (mask && base == LOAD_ACQUIRE(group->base))
        bits[page_slot(page_of(base), base) / 64] &= ~mask;
}

void caches_find_blocks_in_use(const struct span *span, uint64_t *bits) {
    memcpy(bits, span->allocated, sizeof(slot_bits));
    if (span->kind == KIND_MALLOC || !span->size_class)
        return;
    for (struct cache *cache = LOAD_ACQUIRE(caches.first); cache; cache = cache->next) {
        clear_grouped(cache, span, bits);
        if (stacks_exist(span->kind, span->size_class))
            clear_stacked(&cache->stacks[span->kind][span->size_class], span, bits);
    }
}

static void visit_slots(slot_visitor *visit, uintptr_t first_slot, uint64_t mask) {
    const struct page *page = page_of(first_slot);
    size_t slot = page_slot(page, first_slot);
    visit(&heap.spans[page->first_page], slot / 64, mask << (slot % 64));
}

static void visit_groups(slot_visitor *visit, const struct cache *cache, unsigned kind,
                         size_t size_class) {
    const struct slot_group *group = &cache->groups[kind][size_class];
    const struct slot_reserve *reserve = &cache->reserves[kind][size_class];
    const uint64_t *masks = reserve->masks;
    if (group->mask)
        visit_slots(visit, group->base, group->mask);
    for (uint32_t words = reserve->words; words; words &= words - 1)
        if (masks[lowest_bit(words)])
            visit(span_at(reserve->start), lowest_bit(words), masks[lowest_bit(words)]);
}

static void visit_shelves(slot_visitor *visit, const struct shelves *shelves) {
    for (size_t pages = 0; shelves->room && pages < SHELF_COUNT; pages++)
        for (size_t page = shelves->first[pages]; page; page = heap.spans[page].next)
            visit(&heap.spans[page], 0, 1);
}

void caches_visit_slots(slot_visitor *visit) {
    for (struct cache *cache = caches.first; cache; cache = cache->next) {
        visit_shelves(visit, &cache->shelves);
        if (!cache->in_use)
            continue;
        FOR_EACH_STACK(stack, cache) {
            void **top = stack->top;
            for (void *block = stack->first; block; block = *--top)
                visit_slots(visit, (uintptr_t)block, 1);
        }
        for (uint32_t rows = cache->kinds_used; rows; rows &= rows - 1)
            for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
                visit_groups(visit, cache, lowest_bit(rows), size_class);
    }
}

void caches_drop_others(void) {
    for (struct cache *cache = caches.first; cache; cache = cache->next) {
        if (!cache->in_use || cache == own_cache)
            continue;
        /* Its thread may have been part-way through a change. */
        FOR_EACH_STACK(stack, cache) {
            if (stack->top > stack_bottom(stack) && stack->first == stack->top[-1])
                stack->top--;
        }
        retire(cache);
    }
}
