/* One pass locates the blocks, the next takes their marks and the last queues them. In one loop,
   each load of a mark would wait for the place on the stack of the block before. */
#include "mark/claim.h"

#include <string.h>

#include "mark/backlog.h"

_Static_assert(HEAP_PAGE_SHIFT == +TABLE_PAGE_SHIFT && SLOT_WORDS * 64 == TABLE_SPAN_MARKS &&
                   LARGEST_DISPLACEMENT == +TABLE_DISPLACEMENTS && sizeof(struct page) == 16 &&
                   offsetof(struct page, first_page) == 4 &&
                   offsetof(struct page, slot_size) == 8 && offsetof(struct page, scan_size) == 10,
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

static ALWAYS_INLINE size_t peek_bit(const uint64_t *unreached, size_t bit) {
    return LOAD_RELAXED(unreached[bit / 64]) >> (bit % 64) & 1;
}

/* An atomic write costs more than the rest of marking a block. So beside other markers, marks
   collect in a private table and neighbours go out together. Two markers may then both scan a
   block, which does no harm. An entry is 32 marks, below the number of their half of a word. */
static ALWAYS_INLINE void publish(uint64_t *unreached, uint64_t entry) {
    __atomic_fetch_and(&unreached[entry >> 33], ~((entry & UINT32_MAX) << (entry >> 32 & 1) * 32),
                       __ATOMIC_RELAXED);
}

/* Some of the entries are 0. */
static void publish_all(struct marker *marker, const uint64_t *entries, size_t count) {
    uint64_t *unreached = heap.unreached[0];
    struct words all = {(uintptr_t)entries, count * sizeof *entries};
    uintptr_t *first = marker->targets.words;
    const uintptr_t *end = marker->filter(&all, 1, 1, SIZE_MAX, first, NULL);
    for (const uintptr_t *entry = first; entry < end; entry++)
        prefetch_for_writing(&unreached[*entry >> 33]);
    for (const uintptr_t *entry = first; entry < end; entry++)
        publish(unreached, *entry);
}

void publish_marks(struct marker *marker) {
    for (size_t first = 0; first < PENDING_WORDS; first += MOST_TARGETS)
        publish_all(marker, marker->pending + first, min_size(PENDING_WORDS - first, MOST_TARGETS));
    memset(marker->pending, 0, sizeof marker->pending);
}

/* True if this marker had not noted it. */
static ALWAYS_INLINE bool note_mark(struct marker *marker, size_t byte, uint64_t bits,
                                    uint64_t *evicted) {
    uint64_t *place = &marker->pending[byte / 4 % PENDING_WORDS], before = *place;
    uint64_t kept = before & -(uint64_t)(before >> 32 == byte / 4);
    bits <<= byte % 4 * 8;
    *evicted = before ^ kept;
    *place = kept | byte / 4 << 32 | bits;
    return !(kept & bits);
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

static struct words *collect_plainly(uintptr_t start, struct targets *targets, size_t count,
                                     struct words *contents) {
    for (size_t i = 0; i < count; i++) {
        struct words block = {start + (targets->words[i] >> 16), (uint16_t)targets->words[i]};
        *contents = block;
        contents += block.size * targets->mark_bits[i] != 0;
    }
    return contents;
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

/* Returns how many entries it left in marker->scratch for publish_all. */
static size_t take_marks_shared(struct marker *marker, size_t count) {
    const uint8_t *unreached = (const uint8_t *)heap.unreached;
    struct targets *targets = &marker->targets;
    uintptr_t *end = marker->scratch;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        *end = i;
        end += (targets->mark_bits[i] &= LOAD_RELAXED(unreached[targets->mark_bytes[i]])) != 0;
    }
    for (uintptr_t *next = marker->scratch; next < end; next++) {
        size_t i = *next;
        targets->mark_bits[i] =
            note_mark(marker, targets->mark_bytes[i], targets->mark_bits[i], next);
    }
    return (size_t)(end - marker->scratch);
}

void claim_candidates(struct marker *marker, size_t count, bool displaced) {
    static const struct block_lookup plain = {locate_plainly, collect_plainly};
    if (marker->search.pages)
        count = keep_searched_pages(marker, count);
    if (!count)
        return;
    const struct block_lookup *lookup = marker->lookup && count > 4 ? marker->lookup : &plain;
    struct block_table table = {heap.start, heap.pages,
                                displaced ? pointer_rules.displacements : NULL};
    lookup->locate(&table, &marker->targets, count);
    size_t evicted = 0;
    if (marker->shares_marks)
        evicted = take_marks_shared(marker, count);
    else
        take_marks_alone(&marker->targets, count);
    backlog_make_room(marker, count);
    struct words *first = work_of(marker) + marker->work.count;
    struct words *end = lookup->collect(heap.start, &marker->targets, count, first);
    marker->work.count += (size_t)(end - first);
#pragma GCC unroll 4
    for (; first < end; first++) {
        /* The next line holds the rest of the block, or blocks made with it. */
        __builtin_prefetch((const char *)first->start);
        __builtin_prefetch((const char *)first->start + 64);
    }
    if (evicted)
        publish_all(marker, marker->scratch, evicted);
}

static ALWAYS_INLINE bool take_mark(struct marker *marker, uint64_t *unreached, size_t bit) {
    uint64_t evicted;
    if (!peek_bit(unreached, bit))
        return false;
    if (!marker->shares_marks) {
        bitmap_clear(unreached, bit);
        return true;
    }
    bool fresh = note_mark(marker, bit / 8, 1U << bit % 8, &evicted);
    if (evicted)
        publish(unreached, evicted);
    return fresh;
}

void claim_word(struct marker *marker, uintptr_t word) {
    struct target target = look_up(heap.pages, word - heap.start);
    if ((!marker->search.only_displacements || is_displacement(target.displacement)) &&
        take_mark(marker, heap.unreached[0], target.bit) && target.scan_size != SCAN_NOTHING)
        work_of(marker)[marker->work.count++] =
            (struct words){word - target.displacement, target.scan_size};
}

/* One word of heap.unreached, while a chain stays within its blocks. */
struct held_marks {
    uint64_t *place, unreached;
};

static ALWAYS_INLINE void put_back(struct held_marks held, bool shared) {
    if (!shared)
        *held.place = held.unreached;
    else if (LOAD_RELAXED(*held.place) & ~held.unreached)
        __atomic_fetch_and(held.place, held.unreached, __ATOMIC_RELAXED);
}

/* A list yields one block at a time, which is no batch. Here the processor guesses the branches,
   and that a word is the start of its block, so it runs ahead at one load for each link. */
void follow_chain(struct marker *marker) {
    const struct page *pages = heap.pages;
    uint64_t *unreached = heap.unreached[0], nothing = 0;
    uintptr_t low = heap.start, search_low = marker->search.low, extent = marker->search.extent;
    struct words *bottom = work_of(marker), *top = bottom + marker->work.count;
    struct held_marks held = {&nothing, 0};
    size_t bytes = 0;
    while (top > bottom && top <= bottom + NARROW_STACK && bytes < CHAIN_BYTES &&
           top[-1].size != SCAN_SPECIAL && top[-1].size <= NARROW_BYTES) {
        struct words piece = *--top;
        bytes += piece.size;
        for (uintptr_t at = piece.start; at < piece.start + piece.size; at += sizeof(uintptr_t)) {
            uintptr_t word = *(const any_word *)at;
            if (word - search_low >= extent)
                continue;
            struct target target = look_up(pages, word - low);
            __asm__("" : "+r"(target.displacement));
            if (UNLIKELY(target.displacement)) {
                if (marker->search.only_displacements && !is_displacement(target.displacement))
                    continue;
                word -= target.displacement;
                __asm__ volatile("");
            }
            if (UNLIKELY(&unreached[target.bit / 64] != held.place)) {
                if (!peek_bit(unreached, target.bit))
                    continue;
                put_back(held, marker->shares_marks);
                held.place = &unreached[target.bit / 64];
                held.unreached = LOAD_RELAXED(*held.place);
            }
            if (!(held.unreached >> (target.bit % 64) & 1))
                continue;
            held.unreached &= ~((uint64_t)1 << (target.bit % 64));
            if (target.scan_size != SCAN_NOTHING)
                *top++ = (struct words){word, target.scan_size};
        }
    }
    put_back(held, marker->shares_marks);
    marker->work.count = (size_t)(top - bottom);
    marker->scanned_bytes += bytes;
}
