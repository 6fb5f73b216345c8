/* The lists of spans that have room, and the counts that follow from taking and giving slots. */
#include "heap/arena.h"

#include "base/log.h"
#include "heap/huge_pages.h"
#include "heap/page_runs.h"
#include "heap/span.h"
#include "heap/usage.h"
#include "os/meta.h"

enum { ARENA_LIMIT = 64, REPORTED_BYTES = 32768 };

struct pool_usage usage[POOL_COUNT];

static struct {
    struct lock lock;
    unsigned count;
    struct arena *all[ARENA_LIMIT];
} arenas;

struct arena *arena_join(void) {
    lock_acquire(&arenas.lock);
    struct arena *best = NULL;
    for (unsigned i = 0; i < arenas.count; i++)
        if (!best || arenas.all[i]->threads < best->threads)
            best = arenas.all[i];
    bool wants_new = (!best || best->threads) && arenas.count < ARENA_LIMIT;
    struct arena *added = wants_new ? meta_alloc(sizeof *added) : NULL;
    if (added) {
        best = arenas.all[arenas.count] = added;
        added->number = arenas.count;
        /* Within heap_lock_all, whose end will release it. */
        if (arenas.lock.owner)
            lock_own(&added->lock);
        STORE_RELEASE(arenas.count, arenas.count + 1);
    }
    if (best)
        best->threads++;
    lock_release(&arenas.lock);
    return best;
}

void arena_leave(struct arena *arena) {
    lock_acquire(&arenas.lock);
    arena->threads--;
    lock_release(&arenas.lock);
}

struct arena *arena_numbered(unsigned number) {
    return arenas.all[number];
}

size_t allocating_threads(void) {
    size_t threads = 0;
    for (unsigned i = 0; i < arenas.count; i++)
        threads += arenas.all[i]->threads;
    return threads;
}

struct arena *arena_with_room(struct arena *preferred, unsigned kind, size_t size_class) {
    unsigned count = LOAD_ACQUIRE(arenas.count);
    for (unsigned i = preferred->number, left = count; left--; i = i + 1 < count ? i + 1 : 0)
        if (LOAD_RELAXED(arenas.all[i]->with_room[kind][size_class]))
            return arenas.all[i];
    return preferred;
}

static uint32_t *list_of(struct arena *arena, const struct span *span) {
    return &arena->with_room[span->kind][span->size_class];
}

/* The lists are rings. Joining at the end gives a span time to gain more free slots. */
static void enlist(struct arena *arena, struct span *span) {
    uint32_t *head = list_of(arena, span), page = (uint32_t)span_page(span);
    if (!*head)
        *head = span->previous = page;
    span->next = *head;
    span->previous = heap.spans[*head].previous;
    heap.spans[span->previous].next = heap.spans[*head].previous = page;
    span->listed = true;
}

static void delist(struct arena *arena, struct span *span) {
    uint32_t *head = list_of(arena, span), page = (uint32_t)span_page(span);
    heap.spans[span->previous].next = span->next;
    heap.spans[span->next].previous = span->previous;
    if (*head == page)
        *head = span->next == page ? 0 : span->next;
    span->listed = false;
}

static void count_bytes(struct arena *arena, enum pool pool, ptrdiff_t change) {
    ptrdiff_t bytes = arena->unreported[pool] + change;
    if (bytes > REPORTED_BYTES || bytes < -REPORTED_BYTES) {
        usage_add(pool, bytes);
        bytes = 0;
    }
    STORE_RELAXED(arena->unreported[pool], bytes);
}

struct span *arena_add_spans(struct arena *arena, unsigned kind, size_t size_class, size_t most) {
    size_t pages = size_classes.of[size_class].pages, count;
    struct range stale;
    lock_acquire(&page_lock);
    size_t first = page_runs_take_several(pages, most, &count, &stale);
    for (size_t page = first; first && count--; page += pages) {
        struct span *span = span_create(page, pages, kind, size_class, arena->number);
        span->recycled = stale.start <= page_start(page) && page_start(page + pages) <= stale.end;
        enlist(arena, span);
    }
    lock_release(&page_lock);
    huge_pages_fault_in();
    return first ? &heap.spans[first] : NULL;
}

struct span *arena_add_span(struct arena *arena, unsigned kind, size_t size_class) {
    return arena_add_spans(arena, kind, size_class, 1);
}

static uint64_t lowest_set_bits(uint64_t bits, size_t most) {
    uint64_t rest = bits, adjacent = low_bits(most) << lowest_bit(bits);
    if ((bits & adjacent) == adjacent)
        return adjacent;
    for (size_t i = 0; i < most; i++)
        rest &= rest - 1;
    return bits ^ rest;
}

static ALWAYS_INLINE void note_taken(struct arena *arena, struct span *span, size_t count) {
    span->free_slots -= (uint16_t)count;
    if (span->free_slots == 0 && span->listed)
        delist(arena, span);
    count_bytes(arena, span_pool(span), (ptrdiff_t)(count * span->slot_size));
}

static ALWAYS_INLINE struct span *span_with_room(struct arena *arena, unsigned kind,
                                                 size_t size_class) {
    uint32_t head = arena->with_room[kind][size_class];
    return head ? &heap.spans[head] : arena_add_span(arena, kind, size_class);
}

static ALWAYS_INLINE uint64_t free_bits(const struct span *span, size_t word) {
    return ~span->allocated[word] & low_bits(span->slots - word * 64);
}

static ALWAYS_INLINE struct slot_group take_group(struct arena *arena, struct span *span,
                                                  size_t most) {
    size_t word = span->first_free_word;
    while (!~span->allocated[word])
        word++;
    uint64_t mask = free_bits(span, word);
    size_t count = count_bits(mask);
    if (count > most) {
        mask = lowest_set_bits(mask, most);
        count = most;
    }
    span->first_free_word = (uint8_t)word;
    span->allocated[word] |= mask;
    note_taken(arena, span, count);
    return (struct slot_group){mask, span_start(span) + word * 64 * span->slot_size,
                               span->slot_size};
}

bool arena_take(struct arena *arena, unsigned kind, size_t size_class, size_t most,
                struct slot_group *taken) {
    struct span *span = span_with_room(arena, kind, size_class);
    if (span)
        *taken = take_group(arena, span, most);
    return span;
}

struct span *arena_take_bits(struct arena *arena, unsigned kind, size_t size_class, size_t most,
                             uint64_t *bits) {
    struct span *span = span_with_room(arena, kind, size_class);
    if (!span)
        return NULL;
    if (span->free_slots > most) {
        uint64_t mask = take_group(arena, span, most).mask;
        bits[span->first_free_word] = mask;
        return span;
    }
    for (size_t word = 0; word < span_words(span); word++) {
        bits[word] = free_bits(span, word);
        span->allocated[word] |= bits[word];
    }
    note_taken(arena, span, span->free_slots);
    return span;
}

uintptr_t arena_guess_next(const struct arena *arena, const struct span *taken) {
    uint32_t head = arena->with_room[taken->kind][taken->size_class];
    if (!head)
        return page_start(span_page(taken) + taken->pages);
    const struct span *span = &heap.spans[head];
    /* Taking it will touch its neighbour in the list, which is the next to be guessed. */
    __builtin_prefetch(&heap.spans[span->next]);
    __builtin_prefetch(heap.spans[span->next].allocated);
    size_t slot =
        bitmap_find(span->allocated, 64 * (size_t)span->first_free_word, span->slots, false);
    return page_start(head) + slot * span->slot_size;
}

static bool is_spare(const struct span *span) {
    /* The last span of a list stays, or one block could make and unmake it over and over. */
    return span->free_slots == span->slots && span->next != span_page(span);
}

/* With it go the unused malloc spans that follow it in the list. */
static void release_spare(struct arena *arena, struct span *span) {
    lock_acquire(&page_lock);
    do {
        struct span *next = &heap.spans[span->next];
        delist(arena, span);
        span_release(span);
        span = next;
    } while (span->kind == KIND_MALLOC && is_spare(span));
    page_runs_trim();
    lock_release(&page_lock);
}

/* What seldom follows from freeing slots. */
static NEVER_INLINE void finish_giving(struct arena *arena, struct span *span, size_t word,
                                       uint64_t mask) {
    if (span->has_verdicts)
        span_verdicts(span)->kept[word] &= ~mask;
    if (heap.cycle_is_open)
        __atomic_fetch_and(&span_unreached(span)[word], ~mask, __ATOMIC_RELAXED);
    if (!span->listed)
        enlist(arena, span);
    if (is_spare(span))
        release_spare(arena, span);
}

static ALWAYS_INLINE void give(struct arena *arena, struct span *span, size_t word, uint64_t mask,
                               size_t count) {
    uint64_t allocated = span->allocated[word];
    if (UNLIKELY(mask & ~allocated))
        log_fatal("double free of a block near %p", (void *)span_start(span));
    span->allocated[word] = allocated ^ mask;
    span->first_free_word = (uint8_t)min_size(span->first_free_word, word);
    span->free_slots += (uint16_t)count;
    if (UNLIKELY(span->free_slots == span->slots || !span->listed || span->has_verdicts ||
                 heap.cycle_is_open))
        finish_giving(arena, span, word, mask);
}

void arena_give(struct arena *arena, struct span *span, size_t word, uint64_t mask) {
    count_bytes(arena, span_pool(span), -(ptrdiff_t)(count_bits(mask) * span->slot_size));
    give(arena, span, word, mask, count_bits(mask));
}

/* Whether each of the blocks lies `step` after the one before. */
static ALWAYS_INLINE bool is_even_run(void *const *blocks, size_t count, uintptr_t step) {
    const word_pair *last = (const word_pair *)(blocks + count - 2);
    word_pair wrong = {0, 0}, expected = {(uintptr_t)blocks[0], (uintptr_t)blocks[0] + step};
#pragma GCC unroll 4
    for (const word_pair *pair = (const word_pair *)blocks; pair < last; pair++) {
        wrong |= *pair ^ expected;
        expected += 2 * step;
    }
    return !(wrong[0] | wrong[1]) && (*last)[0] == (uintptr_t)blocks[0] + (count - 2) * step &&
           (*last)[1] == (*last)[0] + step;
}

/* Neighbours in one word of a bitmap go together. Returns the first block that is not one. */
static NEVER_INLINE void **give_neighbours(struct arena *arena, void **next, void **end) {
    const struct page *page = page_of((uintptr_t)*next);
    struct span *span = &heap.spans[page->first_page];
    size_t word = page_slot(page, (uintptr_t)*next) / 64, reciprocal = page->reciprocal, offset;
    uintptr_t start = page_start(page->first_page) + word * 64 * span->slot_size;
    size_t extent = min_size(64, span->slots - word * 64) * span->slot_size;
    size_t slot = (((uintptr_t)*next - start) * reciprocal >> 32) % 64, size = span->slot_size;
    uint64_t mask = (uint64_t)1 << slot;
    void **first = next++;
    /* Blocks that were made together are often freed in the same order, or the opposite. */
    uintptr_t step = next < end ? (uintptr_t)*next - (uintptr_t)*first : 0;
    if (step == size || step == -size) {
        size_t to_edge = step == size ? min_size(64, span->slots - word * 64) - slot : slot + 1;
        size_t count = min_size(to_edge, (size_t)(end - first));
        if (count > 1 && is_even_run(first, count, step)) {
            give(arena, span, word, low_bits(count) << (step == size ? slot : slot + 1 - count),
                 count);
            return first + count;
        }
    }
    for (; next < end && (offset = (uintptr_t)*next - start) < extent; next++)
        mask |= (uint64_t)1 << (offset * reciprocal >> 32);
    if (UNLIKELY(count_bits(mask) != next - first))
        log_fatal("double free of a block near %p", *first);
    give(arena, span, word, mask, (size_t)(next - first));
    return next;
}

/* The usual case of `give` for blocks that are far apart, with no call to take up registers.
   Returns the first block that needs more. */
static NEVER_INLINE void **give_loners(unsigned arena, void **next, void **end) {
    const struct page *pages = heap.pages;
    struct span *spans = heap.spans;
    uintptr_t start = heap.start;
    size_t last_page = 0;
    for (; next < end; next++) {
        size_t offset = (uintptr_t)*next - start;
        const struct page *page = &pages[offset >> HEAP_PAGE_SHIFT];
        size_t first_page = page->first_page;
        if (UNLIKELY(page->arena != arena || first_page == last_page))
            break;
        struct span *span = &spans[last_page = first_page];
        size_t slot = (offset - (first_page << HEAP_PAGE_SHIFT)) * page->reciprocal >> 32;
        uint64_t allocated = span->allocated[slot / 64], bit = (uint64_t)1 << (slot % 64);
        unsigned free_slots = span->free_slots + 1U;
        if (UNLIKELY(!(allocated & bit)) || UNLIKELY(free_slots == span->slots) ||
            UNLIKELY(!span->listed) || UNLIKELY(span->has_verdicts))
            break;
        span->allocated[slot / 64] = allocated ^ bit;
        span->free_slots = (uint16_t)free_slots;
        span->first_free_word = 0;
    }
    return next;
}

size_t arena_give_blocks(struct arena *arena, void **blocks, size_t count) {
    size_t size = page_of((uintptr_t)*blocks)->slot_size;
    enum pool pool = kinds[page_of((uintptr_t)*blocks)->kind].pool;
    void **others = blocks, **next = blocks, **end = blocks + count;
    while (next < end) {
        if (page_of((uintptr_t)*next)->arena != arena->number) {
            *others++ = *next++;
            continue;
        }
        void **first = next;
        next = give_neighbours(arena, next, end);
        if (next == first + 1 && !heap.cycle_is_open)
            next = give_loners(arena->number, next, end);
    }
    size_t left = (size_t)(others - blocks);
    count_bytes(arena, pool, -(ptrdiff_t)((count - left) * size));
    return left;
}

void arena_note_swept(struct span *span, size_t freed, bool offers) {
    struct arena *arena = arenas.all[span->arena];
    span->first_free_word = 0;
    span->free_slots += (uint16_t)freed;
    count_bytes(arena, span_pool(span), -(ptrdiff_t)(freed * span->slot_size));
    offers &= span->free_slots < span->slots;
    if (span->listed != offers)
        offers ? enlist(arena, span) : delist(arena, span);
    if (span->free_slots == span->slots)
        span_release(span);
}

void arena_claim_slot(struct span *span, size_t slot) {
    struct arena *arena = arenas.all[span->arena];
    bitmap_set(span->allocated, slot);
    note_taken(arena, span, 1);
}

size_t pool_bytes(enum pool pool) {
    ptrdiff_t bytes = LOAD_RELAXED(usage[pool].bytes);
    for (unsigned i = LOAD_ACQUIRE(arenas.count); i-- > 0;)
        bytes += LOAD_RELAXED(arenas.all[i]->unreported[pool]);
    return bytes > 0 ? (size_t)bytes : 0;
}

void heap_lock_all(void) {
    lock_own(&arenas.lock);
    for (unsigned i = 0; i < arenas.count; i++)
        lock_own(&arenas.all[i]->lock);
    lock_own(&page_lock);
}

void heap_unlock_all(void) {
    lock_release(&page_lock);
    for (unsigned i = 0; i < arenas.count; i++)
        lock_release(&arenas.all[i]->lock);
    lock_release(&arenas.lock);
}
