/* One pass locates the blocks, the next takes their marks and the last queues them. In one loop,
   each load of a mark would wait for the place on the stack of the block before. */
#include "mark/claim.h"

#include <string.h>

#include "mark/backlog.h"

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

/* An atomic write costs more than the rest of marking a block. So beside other markers, marks
   collect in a private table and neighbours go out together. Two markers may then both scan a
   block, which does no harm. */
struct evicted_marks {
    uint64_t *place, bits;
} __attribute__((may_alias));

/* Gives a word its place in the table, and returns the new end of the evicted marks. */
static ALWAYS_INLINE struct evicted_marks *evict(struct pending_marks *pending, size_t word,
                                                 struct evicted_marks *end) {
    size_t place = word % PENDING_WORDS;
    struct evicted_marks old = {heap.unreached[0] + pending->words[place], pending->bits[place]};
    prefetch_for_writing(old.place);
    pending->words[place] = word;
    pending->bits[place] = 0;
    *end = old;
    return end + (old.bits != 0);
}

static void publish(const struct evicted_marks *marks, const struct evicted_marks *end) {
    for (; marks < end; marks++)
        __atomic_fetch_and(marks->place, ~marks->bits, __ATOMIC_RELAXED);
}

void publish_marks(struct marker *marker) {
    struct evicted_marks *first = (struct evicted_marks *)marker->scratch;
    for (size_t place = 0; place < PENDING_WORDS;) {
        struct evicted_marks *end = first;
        for (size_t stop = place + 256; place < stop; place++)
            if (marker->pending.bits[place])
                end = evict(&marker->pending, place, end);
        publish(first, end);
    }
}

/* Returns those of the bits that this marker had not noted. */
static ALWAYS_INLINE unsigned note_marks(struct pending_marks *pending, size_t byte, unsigned bits,
                                         struct evicted_marks **end) {
    if (UNLIKELY(pending->words[byte / 8 % PENDING_WORDS] != byte / 8))
        *end = evict(pending, byte / 8, *end);
    uint8_t *place = (uint8_t *)pending->bits + byte % sizeof pending->bits;
    unsigned before = *place;
    *place = (uint8_t)(before | bits);
    return bits & ~before;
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

/* Both leave mark_bits 0 for the blocks that were marked already. */

/* By the byte, because neighbours in one word would each wait for the one before. */
static void take_marks_alone(struct targets *targets, size_t count) {
    uint8_t *unreached = (uint8_t *)heap.unreached;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint8_t *place = &unreached[targets->mark_bytes[i]];
        unsigned before = *place, taken = before & targets->mark_bits[i];
        *place = (uint8_t)(before ^ taken);
        targets->mark_bits[i] = (uint8_t)taken;
    }
}

/* Returns the end of the evicted marks. */
static struct evicted_marks *take_marks_shared(struct marker *marker, size_t count,
                                               struct evicted_marks *evicted) {
    struct targets *targets = &marker->targets;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++)
        targets->mark_bits[i] = (uint8_t)note_marks(&marker->pending, targets->mark_bytes[i],
                                                    targets->mark_bits[i], &evicted);
    return evicted;
}

/* From a sample. */
static size_t estimate_fresh(const struct targets *targets, size_t count) {
    size_t fresh = 0;
    for (size_t i = 0; i < count; i += 8)
        fresh += targets->mark_bits[i] != 0;
    return 8 * fresh;
}

void claim_candidates(struct marker *marker, size_t count, bool displaced) {
    static const struct block_lookup plain = {.locate = locate_plainly};
    if (marker->search.pages)
        count = keep_searched_pages(marker, count);
    prefetch_upcoming(marker, BEFORE_LOCATING);
    if (!count)
        return;
    const struct block_lookup *lookup = marker->lookup && count > 4 ? marker->lookup : &plain;
    struct block_table table = {heap.start, heap.pages,
                                displaced ? pointer_rules.displacements : NULL};
    size_t offered = count;
    lookup->locate(&table, &marker->targets, count);
    prefetch_upcoming(marker, BEFORE_MARKING);
    if (marker->shares_marks || marker->finds_mostly_marked)
        count = (lookup->weed ?: weed_plainly)((const uint8_t *)heap.unreached, &marker->targets,
                                               count);
    if (marker->search.mostly_misses && !any_is_unreached(&marker->targets, count))
        return;
    struct evicted_marks *evicted = (struct evicted_marks *)marker->scratch, *evicted_end = evicted;
    if (marker->shares_marks)
        evicted_end = take_marks_shared(marker, count, evicted);
    else
        take_marks_alone(&marker->targets, count);
    marker->finds_mostly_marked = 3 * estimate_fresh(&marker->targets, count) < offered;
    prefetch_upcoming(marker, LAST_CHANCE);
    backlog_make_room(marker, count);
    struct words *end = (lookup->collect ?: collect_plainly)(heap.start, &marker->targets, count,
                                                             work_of(marker) + marker->work.count);
    marker->work.count = (size_t)(end - work_of(marker));
    publish(evicted, evicted_end);
}

static ALWAYS_INLINE bool take_mark(struct marker *marker, uint64_t *unreached, size_t bit) {
    if (!peek_bit(unreached, bit))
        return false;
    if (!marker->shares_marks) {
        bitmap_clear(unreached, bit);
        return true;
    }
    struct evicted_marks evicted, *end = &evicted;
    bool fresh = note_marks(&marker->pending, bit / 8, 1U << bit % 8, &end);
    publish(&evicted, end);
    return fresh;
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
    if ((!marker->search.only_displacements || is_displacement(target.displacement)) &&
        take_mark(marker, heap.unreached[0], target.bit) && target.scan_size != SCAN_NOTHING)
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

static ALWAYS_INLINE void put_back(const struct held_group *held, bool shared) {
    if (!shared)
        *held->place = held->unreached;
    else if (LOAD_RELAXED(*held->place) & ~held->unreached)
        __atomic_fetch_and(held->place, held->unreached, __ATOMIC_RELAXED);
}

/* Holds the group that a word points into, unless its block is marked or the word does not count.
   Returns the block's start, or 0, and gives its slot in the group. */
static ALWAYS_INLINE uintptr_t hold_group(const struct marker *marker, struct held_group *held,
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
        put_back(held, marker->shares_marks);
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
    put_back(&held, marker->shares_marks);
    marker->work.count = (size_t)(top - bottom);
    marker->scanned_bytes += (size_t)(CHAIN_BYTES - budget);
}
