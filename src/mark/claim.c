/* One pass locates the blocks, the next takes their marks and the last queues them. In one loop,
   each load of a mark would wait for the place on the stack of the block before. */
#include "mark/claim.h"

#include <string.h>

#include "mark/backlog.h"
#include "mark/territory.h"

_Static_assert(HEAP_PAGE_SHIFT == +TABLE_PAGE_SHIFT && SLOT_WORDS * 64 == TABLE_SPAN_MARKS &&
                   LARGEST_DISPLACEMENT == +TABLE_DISPLACEMENTS && sizeof(struct page) == 16 &&
                   offsetof(struct page, first_page) == 4 &&
                   offsetof(struct page, slot_size) == 8 &&
                   offsetof(struct page, scan_size) == 10 && SCAN_SKIP == 6 && SKIP_FACTOR == 4,
               "the tables are as a block_lookup expects");

static ALWAYS_INLINE bool is_displacement(size_t offset) {
    return offset < LARGEST_DISPLACEMENT && bitmap_test(pointer_rules.displacements, offset);
}

/* Where a word leads. A free page leads to the bitmap of page 0, which is all clear. */
struct target {
    size_t bit; /* in heap.unreached */
    size_t displacement;
    size_t scan_size;
};

static ALWAYS_INLINE struct target look_up(const struct page *pages, size_t offset) {
    const struct page *page = &pages[offset >> HEAP_PAGE_SHIFT];
    size_t first_page = page->first_page, in_span = offset - (first_page << HEAP_PAGE_SHIFT);
    size_t slot = in_span * page->reciprocal >> 32;
    return (struct target){first_page * TABLE_SPAN_MARKS + slot, in_span - slot * page->slot_size,
                           page->scan_size};
}

static ALWAYS_INLINE struct words window_of(uintptr_t block, size_t scan_size) {
    size_t skip = scan_size & SCAN_SKIP;
    return (struct words){block + skip * SKIP_FACTOR, scan_size - skip};
}

static ALWAYS_INLINE size_t peek_bit(const uint64_t *unreached, size_t bit) {
    return LOAD_RELAXED(unreached[bit / 64]) >> (bit % 64) & 1;
}

static size_t keep_searched_pages(struct marker *marker, size_t count) {
    const uint8_t *searched = marker->search.pages;
    uintptr_t *kept = marker->targets.words, low = heap.start;
#pragma GCC unroll 4
    for (const uintptr_t *word = kept, *end = word + count; word < end; word++) {
        uintptr_t value = *kept = *word;
        kept += searched[(value - low) >> HEAP_PAGE_SHIFT];
    }
    return (size_t)(kept - marker->targets.words);
}

static void locate_plainly(const struct block_table *table, struct targets *targets, size_t count) {
    const struct block_table from = *table;
    for (size_t i = 0; i < count; i++) {
        size_t offset = targets->words[i] - from.start;
        struct target target = look_up(from.pages, offset);
        bool counts = !from.displacements || is_displacement(target.displacement);
        targets->words[i] = (offset - target.displacement) << 16 | target.scan_size;
        targets->mark_bytes[i] = target.bit / 8;
        targets->mark_bits[i] = (uint8_t)(counts << target.bit % 8);
    }
}

static size_t weed_plainly(const uint8_t *bitmap, struct targets *targets, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t bits = targets->mark_bits[i] & LOAD_RELAXED(bitmap[targets->mark_bytes[i]]);
        targets->words[kept] = targets->words[i];
        targets->mark_bytes[kept] = targets->mark_bytes[i];
        targets->mark_bits[kept] = bits;
        kept += bits != 0;
    }
    return kept;
}

static struct words *collect_plainly(uintptr_t start, struct targets *targets, size_t count,
                                     struct words *contents) {
    for (size_t i = 0; i < count; i++) {
        struct words block =
            window_of(start + (targets->words[i] >> 16), (uint16_t)targets->words[i]);
        *contents = block;
        contents += block.size * targets->mark_bits[i] != 0;
    }
    return contents;
}

static bool any_is_unreached(const struct targets *targets, size_t count) {
    const uint8_t *unreached = (const uint8_t *)heap.unreached;
    unsigned any = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        any |= unreached[targets->mark_bytes[i]] & targets->mark_bits[i];
    return any;
}

/* By the byte, because neighbours in one word would each wait for the one before. It leaves
   mark_bits 0 for the blocks that were marked already. */
static void take_marks(struct targets *targets, size_t count) {
    uint8_t *unreached = (uint8_t *)heap.unreached;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint8_t *place = &unreached[targets->mark_bytes[i]];
        unsigned before = *place, taken = before & targets->mark_bits[i];
        *place = (uint8_t)(before ^ taken);
        targets->mark_bits[i] = (uint8_t)taken;
    }
}

/* From a sample. */
static size_t estimate_fresh(const struct targets *targets, size_t count) {
    size_t fresh = 0;
    for (size_t i = 0; i < count; i += 8)
        fresh += targets->mark_bits[i] != 0;
    return 8 * fresh;
}

static ALWAYS_INLINE const struct block_lookup *locate(struct marker *marker, size_t count,
                                                       bool displaced) {
    static const struct block_lookup plain = {.locate = locate_plainly};
    const struct block_lookup *lookup = marker->lookup && count > 4 ? marker->lookup : &plain;
    struct block_table table = {heap.start, heap.pages,
                                displaced ? pointer_rules.displacements : NULL};
    lookup->locate(&table, &marker->targets, count);
    return lookup;
}

static size_t weed(struct marker *marker, const struct block_lookup *lookup, size_t count) {
    return (lookup->weed ?: weed_plainly)((const uint8_t *)heap.unreached, &marker->targets, count);
}

void claim_unshared(struct marker *marker, size_t count, bool displaced) {
    const struct block_lookup *lookup = locate(marker, count, displaced);
    size_t offered = count;
    prefetch_upcoming(marker, BEFORE_MARKING);
    if (marker->finds_mostly_marked && !marker->shares_marks)
        count = weed(marker, lookup, count);
    if (marker->search.mostly_misses && !any_is_unreached(&marker->targets, count))
        return;
    take_marks(&marker->targets, count);
    marker->finds_mostly_marked = 3 * estimate_fresh(&marker->targets, count) < offered;
    prefetch_upcoming(marker, LAST_CHANCE);
    struct words *end = (lookup->collect ?: collect_plainly)(heap.start, &marker->targets, count,
                                                             work_of(marker) + marker->work.count);
    marker->work.count = (size_t)(end - work_of(marker));
}

/* Leaves the starts of the blocks that are not marked yet, which count under any rules. */
static size_t keep_unreached(struct marker *marker, size_t count, bool displaced) {
    count = weed(marker, locate(marker, count, displaced), count);
    for (size_t i = 0; i < count; i++)
        marker->targets.words[i] = heap.start + (marker->targets.words[i] >> 16);
    return count;
}

static void claim_shared(struct marker *marker, size_t count, bool displaced) {
    bool weeds = count && (marker->finds_mostly_marked || marker->search.mostly_misses ||
                           displaced != marker->search.only_displacements);
    size_t kept = weeds ? keep_unreached(marker, count, displaced) : count;
    territory_route(marker, kept);
    if (weeds)
        marker->finds_mostly_marked = 3 * kept < count;
}

void claim_candidates(struct marker *marker, size_t count, bool displaced) {
    if (marker->search.pages)
        count = keep_searched_pages(marker, count);
    prefetch_upcoming(marker, BEFORE_LOCATING);
    if (marker->shares_marks) {
        claim_shared(marker, count, displaced);
    } else if (count) {
        backlog_make_room(marker, count);
        claim_unshared(marker, count, displaced);
    }
}

void mark_windows(struct marker *marker, struct range part) {
    const struct page *page = page_of(part.start);
    size_t size = page->slot_size, scan_size = page->scan_size;
    uintptr_t block = part.start - look_up(heap.pages, part.start - heap.start).displacement;
    backlog_make_room(marker, TABLE_SPAN_MARKS);
    struct words *top = work_of(marker) + marker->work.count;
    for (; block < part.end; block += size)
        *top++ = window_of(block, scan_size);
    marker->work.count = (size_t)(top - work_of(marker));
}

void claim_word(struct marker *marker, uintptr_t word) {
    struct target target = look_up(heap.pages, word - heap.start);
    if ((marker->search.only_displacements && !is_displacement(target.displacement)) ||
        !peek_bit(heap.unreached[0], target.bit))
        return;
    if (marker->shares_marks)
        return territory_route_word(marker, word);
    bitmap_clear(heap.unreached[0], target.bit);
    if (target.scan_size != SCAN_NOTHING)
        work_of(marker)[marker->work.count++] =
            window_of(word - target.displacement, target.scan_size);
}

/* The slots of one word of heap.unreached, while a chain stays among them. */
struct held_group {
    uintptr_t start;
    size_t size;
    uint32_t reciprocal, scan_size;
    uint64_t *place, unreached;
};

/* A chain keeps the lock of a territory for as long as it stays there. */
static NEVER_INLINE void change_lock(struct marker *marker, struct lock *wanted) {
    if (marker->chain_lock == wanted)
        return;
    if (marker->chain_lock)
        lock_release(marker->chain_lock);
    if ((marker->chain_lock = wanted))
        lock_acquire(wanted);
}

/* Holds the group that a word points into, unless its block is marked or the word does not count.
   Returns the block's start, or 0, and gives its slot in the group. */
static ALWAYS_INLINE uintptr_t hold_group(struct marker *marker, struct held_group *held,
                                          uintptr_t word, size_t *slot) {
    struct target target = look_up(heap.pages, word - heap.start);
    uint64_t *place = heap.unreached[0] + target.bit / 64;
    if (!peek_bit(heap.unreached[0], target.bit) ||
        (marker->search.only_displacements && !is_displacement(target.displacement)))
        return 0;
    const struct page *page = page_of(word);
    *slot = target.bit % 64;
    word -= target.displacement;
    if (place != held->place) {
        *held->place = held->unreached;
        if (UNLIKELY(marker->shares_marks))
            change_lock(marker, territory_lock_of(page->first_page));
        size_t size = page->slot_size, first = target.bit % TABLE_SPAN_MARKS - *slot;
        *held = (struct held_group){word - *slot * size,
                                    min_size(size_classes.of[page->size_class].slots - first, 64) *
                                        size,
                                    page->reciprocal,
                                    page->scan_size,
                                    place,
                                    LOAD_RELAXED(*place)};
    }
    return word;
}

/* A list tends to go on in one direction, but by steps too uneven for the processor to foresee. */
static ALWAYS_INLINE void prefetch_along(uintptr_t to, uintptr_t from) {
    enum { DISTANCE = 4096 };
    const char *ahead = (const char *)(to > from ? to + DISTANCE : to - DISTANCE);
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + CACHE_LINE);
}

/* A list yields one block at a time, which is no batch. Here the processor guesses that a word is
   the start of a block near the last, so it runs ahead at one load for each link. What hangs off
   the list piles up until it makes a batch. */
void follow_chain(struct marker *marker) {
    uintptr_t low = marker->search.low, extent = marker->search.extent;
    struct words *bottom = work_of(marker), *top = bottom + marker->work.count, next = *--top;
    uint64_t nothing = 0;
    struct held_group held = {.place = &nothing};
    ptrdiff_t budget = CHAIN_BYTES;
    do {
        const any_word *at = (const any_word *)next.start, *end = at + next.size / sizeof *at;
        budget -= (ptrdiff_t)next.size;
        next.size = 0;
        for (; at < end; at++) {
            uintptr_t word = *at;
            if (word - low >= extent)
                continue;
            /* The low half of the product is the fraction that dividing by the slot size leaves. */
            size_t product = (word - held.start) * held.reciprocal, slot = product >> 32;
            if (UNLIKELY(word - held.start >= held.size || (uint32_t)product >= held.reciprocal) &&
                !(word = hold_group(marker, &held, word, &slot)))
                continue;
            if (!(held.unreached >> slot & 1))
                continue;
            held.unreached ^= (uint64_t)1 << slot;
            if (held.scan_size == SCAN_NOTHING)
                continue;
            prefetch_along(word, (uintptr_t)at);
            if (next.size) {
                __builtin_prefetch((const char *)next.start);
                *top++ = next;
            }
            next = LIKELY(!(held.scan_size & SCAN_SKIP)) ? (struct words){word, held.scan_size}
                                                         : window_of(word, held.scan_size);
        }
        if (!next.size && top > bottom && top <= bottom + NARROW_STACK)
            next = *--top;
    } while (next.size - 2 <= NARROW_BYTES - 2 && top < bottom + BATCH_PIECES && budget > 0);
    if (next.size)
        *top++ = next;
    *held.place = held.unreached;
    if (marker->chain_lock)
        change_lock(marker, NULL);
    marker->work.count = (size_t)(top - bottom);
    marker->scanned_bytes += (size_t)(CHAIN_BYTES - budget);
}
