/* The marker's inner loops. Work goes through in batches and in stages, each a short loop with no
   branch on the data: filter the words, look up their blocks, test the marks. What one stage
   prefetches has arrived by the time the next, or the next batch, wants it. */
#include <string.h>

#include "mark/backlog.h"
#include "mark/marker.h"
#include "mark/worklist.h"
#include "world/roots.h"

/* A block of this size may be mostly untouched, and reading it would fill page tables. */
#define SPARSE_BLOCK MEGABYTES(16)
/* A slow search of a long range takes this much at a time, so that a deadline can stop it. */
#define SLOW_STRIDE KILOBYTES(64)

/* A stack this short, of blocks this small, is being fed by lists. */
enum { NARROW_STACK = 4, NARROW_BYTES = 128 };

struct pointer_rules pointer_rules = {.displacements = {1}};

static struct words *work_of(const struct marker *marker) {
    return marker->work.items;
}

static void make_room(struct marker *marker, size_t count) {
    if (UNLIKELY(marker->work.count + count >= STACK_PIECES))
        backlog_put(marker, marker->work.count / 2);
}

static void push(struct marker *marker, uintptr_t start, size_t size) {
    make_room(marker, 1);
    work_of(marker)[marker->work.count++] = (struct words){start, size};
}

void marker_push(struct marker *marker, uintptr_t start, size_t size) {
    push(marker, start, size);
}

static ALWAYS_INLINE bool is_displacement(size_t offset) {
    return (offset < LARGEST_DISPLACEMENT) &
           bitmap_test(pointer_rules.displacements, offset % LARGEST_DISPLACEMENT);
}

/* The block that a word points into, before its mark is tested. */
struct target {
    struct words contents;
    size_t bit; /* in heap.unreached */
};

/* A free page leads to the bitmap of page 0, which is all clear. */
static ALWAYS_INLINE struct target look_up(const struct page *pages, uintptr_t low,
                                           uintptr_t word) {
    const struct page *page = &pages[(word - low) >> HEAP_PAGE_SHIFT];
    size_t first_page = page->first_page;
    uintptr_t span = low + (first_page << HEAP_PAGE_SHIFT);
    size_t slot = (word - span) * page->reciprocal >> 32;
    return (struct target){{span + slot * page->slot_size, page->scan_size},
                           first_page * SLOT_WORDS * 64 + slot};
}

/* 1 if the bit was set. */
static ALWAYS_INLINE size_t clear_bit(uint64_t *unreached, size_t bit) {
    uint64_t before = unreached[bit / 64];
    unreached[bit / 64] = before & ~((uint64_t)1 << (bit % 64));
    return before >> (bit % 64) & 1;
}

static void publish(struct pending_marks *marks, size_t count) {
    uint64_t *unreached = heap.unreached[0];
    struct pending_marks *end = marks;
    for (size_t i = 0; i < count; i++) {
        size_t word = marks[i].word;
        uint64_t bits = marks[i].bits;
        __asm__("" : "+r"(bits)); /* or it is read back from the store, which is slow */
        *end = (struct pending_marks){word, bits};
        end += bits != 0;
    }
    for (const struct pending_marks *next = marks; next < end; next++)
        prefetch_for_writing(&unreached[next->word]);
    for (; marks < end; marks++)
        __atomic_fetch_and(&unreached[marks->word], ~marks->bits, __ATOMIC_RELAXED);
}

void marker_publish(struct marker *marker) {
    publish(marker->pending, PENDING_WORDS);
    memset(marker->pending, 0, sizeof marker->pending);
}

/* An atomic write costs more than the rest of marking a block. So beside other markers, marks
   collect in a private table and neighbours go out together. Two markers may then both scan a
   block, which does no harm. Returns 1 if this marker had not marked it. */
static ALWAYS_INLINE size_t note_mark(struct marker *marker, size_t bit,
                                      struct pending_marks *evicted) {
    struct pending_marks *entry = &marker->pending[bit / 64 % PENDING_WORDS], before = *entry;
    uint64_t bits = before.bits & -(uint64_t)(before.word == bit / 64);
    *evicted = (struct pending_marks){before.word, before.bits ^ bits};
    *entry = (struct pending_marks){bit / 64, bits | (uint64_t)1 << (bit % 64)};
    return ~bits >> (bit % 64) & 1;
}

static ALWAYS_INLINE size_t peek_bit(const uint64_t *unreached, size_t bit) {
    return LOAD_RELAXED(unreached[bit / 64]) >> (bit % 64) & 1;
}

/* The next line holds the rest of the block, or blocks made with it that will be wanted
   next. With a size of 0 it fetches what is at hand anyway, which is cheaper than a branch. */
static ALWAYS_INLINE void prefetch_block(uintptr_t start, size_t size) {
    uintptr_t at_hand = (uintptr_t)&heap;
    const char *first = (const char *)(at_hand + ((start - at_hand) & -(uintptr_t)(size != 0)));
    __builtin_prefetch(first);
    __builtin_prefetch(first + 64);
}

/* Queues those of the targets that have a size. It is a pass of its own
   because loads of marks must wait for the address of every earlier store. */
static void push_targets(struct marker *marker, size_t count) {
    struct words *bottom = work_of(marker) + marker->work.count, *top = bottom;
    for (const struct words *target = marker->targets; count--; target++) {
        size_t size = target->size;
        *top = *target;
        top += size != SCAN_NOTHING;
    }
    marker->work.count += (size_t)(top - bottom);
}

static ALWAYS_INLINE size_t take_mark(struct marker *marker, uint64_t *unreached, size_t bit,
                                      bool shared, struct pending_marks *evicted) {
    return shared ? peek_bit(unreached, bit) & note_mark(marker, bit, evicted)
                  : clear_bit(unreached, bit);
}

/* Returns how many were not marked before. */
static ALWAYS_INLINE size_t mark_all(struct marker *marker, size_t count, bool shared) {
    const struct page *pages = heap.pages;
    uint64_t *unreached = heap.unreached[0];
    uintptr_t low = heap.start;
    size_t marked = 0;
    for (size_t i = 0; i < count; i++) {
        struct target target = look_up(pages, low, marker->candidates[i]);
        size_t fresh = take_mark(marker, unreached, target.bit, shared, &marker->evicted[i]);
        marked += fresh;
        marker->targets[i] = (struct words){target.contents.start, target.contents.size & -fresh};
        prefetch_block(target.contents.start, target.contents.size & -fresh);
    }
    push_targets(marker, count);
    if (shared)
        publish(marker->evicted, count);
    return marked;
}

/* Drops the candidates that are marked already, at a third of the cost of trying to mark them. */
static ALWAYS_INLINE size_t keep_unreached(struct marker *marker, size_t count, bool displaced) {
    const struct page *pages = heap.pages;
    const uint64_t *unreached = heap.unreached[0];
    uintptr_t *kept = marker->candidates, low = heap.start;
    for (const uintptr_t *word = kept, *end = word + count; word < end; word++) {
        uintptr_t value = *kept = *word;
        struct target target = look_up(pages, low, value);
        kept += peek_bit(unreached, target.bit) &
                (!displaced || is_displacement(value - target.contents.start));
    }
    return (size_t)(kept - marker->candidates);
}

static size_t keep_searched_pages(struct marker *marker, size_t count) {
    const uint8_t *searched = marker->search.pages;
    uintptr_t *kept = marker->candidates, low = heap.start;
    for (const uintptr_t *word = kept, *end = word + count; word < end; word++) {
        uintptr_t value = *kept = *word;
        kept += searched[(value - low) >> HEAP_PAGE_SHIFT];
    }
    return (size_t)(kept - marker->candidates);
}

static void mark_candidates(struct marker *marker, size_t count, bool displaced) {
    if (marker->search.pages)
        count = keep_searched_pages(marker, count);
    size_t offered = count;
    if (displaced)
        count = keep_unreached(marker, count, true);
    else if (marker->finds_mostly_marked)
        count = keep_unreached(marker, count, false);
    make_room(marker, count);
    size_t marked =
        marker->shares_marks ? mark_all(marker, count, true) : mark_all(marker, count, false);
    marker->finds_mostly_marked = 3 * marked < 2 * offered;
}

static void scan_pieces(struct marker *marker, const struct words *pieces, size_t count,
                        bool displaced) {
    uintptr_t *end = marker->filter(pieces, count, marker->search.low, marker->search.extent,
                                    marker->candidates);
    mark_candidates(marker, (size_t)(end - marker->candidates), displaced);
}

/* A list yields one block at a time, which is no batch. Here the processor guesses the branches,
   and that a word is the start of its block, so it runs ahead at one load for each link. */
static ALWAYS_INLINE void follow_chain(struct marker *marker, bool shared) {
    const struct page *pages = heap.pages;
    uint64_t *unreached = heap.unreached[0];
    uintptr_t low = heap.start;
    struct search search = marker->search;
    struct words *bottom = work_of(marker), *top = bottom + marker->work.count;
    size_t bytes = 0;
    while (top > bottom && top <= bottom + NARROW_STACK && bytes < 16 * (size_t)BATCH_BYTES &&
           top[-1].size - 2 <= NARROW_BYTES - 2) {
        struct words piece = *--top;
        bytes += piece.size;
        for (uintptr_t at = piece.start; at < piece.start + piece.size; at += sizeof(uintptr_t)) {
            uintptr_t word = *(const any_word *)at;
            if (word - search.low >= search.extent)
                continue;
            struct target target = look_up(pages, low, word);
            size_t displacement = word - target.contents.start;
            __asm__("" : "+r"(displacement));
            if (UNLIKELY(displacement)) {
                if (search.only_displacements && !is_displacement(displacement))
                    continue;
                word -= displacement;
                __asm__ volatile("");
            }
            struct pending_marks evicted = {0, 0};
            bool fresh = take_mark(marker, unreached, target.bit, shared, &evicted);
            if (UNLIKELY(evicted.bits))
                __atomic_fetch_and(&unreached[evicted.word], ~evicted.bits, __ATOMIC_RELAXED);
            if (fresh && target.contents.size != SCAN_NOTHING)
                *top++ = (struct words){word, target.contents.size};
        }
    }
    marker->work.count = (size_t)(top - bottom);
    marker->scanned_bytes += bytes;
}

/* The first weak slot of an aligned range, or its end. */
static uintptr_t find_weak_slot(const struct marker *marker, uintptr_t start, uintptr_t end) {
    const struct search *search = &marker->search;
    for (const any_word *word = (const any_word *)start; search->is_weak && (uintptr_t)word < end;
         word++)
        if (*word - search->low < search->extent && search->is_weak(word))
            return (uintptr_t)word;
    return end;
}

static bool may_hold_weak_slots(const struct marker *marker, uintptr_t address) {
    return marker->search.is_weak && kinds[page_of(address)->kind].pool != POOL_COLLECTED;
}

static void queue_strong_words(struct marker *marker, uintptr_t start, uintptr_t end) {
    for (uintptr_t stop; start < end; start = stop + sizeof(uintptr_t)) {
        stop = may_hold_weak_slots(marker, start) ? find_weak_slot(marker, start, end) : end;
        mark_range(marker, start, stop);
    }
}

static void visit_readable(void *marker, uintptr_t start, uintptr_t end) {
    if (heap_contains(start))
        queue_strong_words(marker, start, end);
    else
        mark_range_now(marker, start, end, false);
}

void mark_range_carefully(struct marker *marker, uintptr_t start, uintptr_t end) {
    static struct lock reader_lock;
    lock_acquire(&reader_lock);
    roots_read(start, end, visit_readable, marker);
    lock_release(&reader_lock);
}

static bool needs_care(const struct span *span) {
    return span->guarded || (span->kind != KIND_NORMAL && span->slot_size >= SPARSE_BLOCK);
}

/* From `start` to the end of its block. */
static NEVER_INLINE void scan_special(struct marker *marker, uintptr_t start) {
    const struct span *span = &heap.spans[page_of(start)->first_page];
    const struct kind *kind = &kinds[span->kind];
    if (kind->scan) {
        marker->scanned_bytes += span->slot_size;
        kind->scan(marker, span->kind, start, span->slot_size);
        return;
    }
    uintptr_t end = start + span->slot_size - (start - span_start(span)) % span->slot_size;
    if (marker->search.deadline_ns && end - start > 16 * SLOW_STRIDE &&
        may_hold_weak_slots(marker, start)) {
        end = start + 16 * SLOW_STRIDE;
        push(marker, end, SCAN_SPECIAL);
    }
    if (needs_care(span))
        mark_range_carefully(marker, start, end);
    else
        queue_strong_words(marker, start, end);
}

/* Strides overlap by a word, since the search may look at every byte. */
static void scan_diverted(struct marker *marker, struct words piece) {
    if (marker->search.deadline_ns && piece.size > 2 * SLOW_STRIDE) {
        push(marker, piece.start + SLOW_STRIDE, piece.size - SLOW_STRIDE);
        piece.size = SLOW_STRIDE + sizeof(uintptr_t);
    }
    marker->diverted(marker, piece.start, piece.start + piece.size);
}

/* Takes the next piece of a long range, and leaves the rest in halves for others to share. */
static struct words split(struct marker *marker, struct words range) {
    while (range.size > 16 * (size_t)PIECE_BYTES) {
        size_t half = align_down(range.size / 2, PIECE_BYTES);
        push(marker, range.start + half, range.size - half);
        range.size = half;
    }
    push(marker, range.start + PIECE_BYTES, range.size - PIECE_BYTES);
    return (struct words){range.start, PIECE_BYTES};
}

void marker_step(struct marker *marker) {
    if (marker->work.count <= NARROW_STACK && !marker->diverted)
        marker->shares_marks ? follow_chain(marker, true) : follow_chain(marker, false);
    size_t count = 0, bytes = 0, left = marker->work.count;
    const struct words *work = work_of(marker);
    while (left && count < BATCH_PIECES && bytes < BATCH_BYTES) {
        struct words piece = work[--left];
        if (UNLIKELY(piece.size - 2 > PIECE_BYTES - 2) || UNLIKELY(marker->diverted)) {
            marker->work.count = left;
            if (piece.size == SCAN_SPECIAL)
                scan_special(marker, piece.start);
            else if (marker->diverted)
                scan_diverted(marker, piece);
            else
                bytes += (marker->batch[count++] = split(marker, piece)).size;
            work = work_of(marker);
            left = marker->work.count;
            /* Keeps a run of special blocks from starving the batch, or the other markers. */
            bytes += marker->diverted ? piece.size : 8 * sizeof(uintptr_t);
            continue;
        }
        marker->batch[count++] = piece;
        bytes += piece.size;
    }
    marker->work.count = left;
    marker->scanned_bytes += marker->diverted ? 0 : bytes;
    scan_pieces(marker, marker->batch, count, marker->search.only_displacements);
}

void mark_range(struct marker *marker, uintptr_t start, uintptr_t end) {
    start = align_up(start, sizeof(uintptr_t));
    end = align_down(end, sizeof(uintptr_t));
    if (start < end)
        push(marker, start, end - start);
}

void mark_range_now(struct marker *marker, uintptr_t start, uintptr_t end, bool any_interior) {
    if (start < end)
        marker->scanned_bytes += end - start;
    if (marker->diverted) {
        marker->diverted(marker, start, end);
        return;
    }
    end = align_down(end, sizeof(uintptr_t));
    for (start = align_up(start, sizeof(uintptr_t)); start < end;) {
        uintptr_t limit = min_size(end, start + BATCH_BYTES);
        uintptr_t stop = find_weak_slot(marker, start, limit);
        scan_pieces(marker, &(struct words){start, stop - start}, 1,
                    marker->search.only_displacements && !any_interior);
        start = stop < limit ? stop + sizeof(uintptr_t) : stop;
    }
}

void mark_word(struct marker *marker, uintptr_t word) {
    if (heap_contains(word)) {
        marker->candidates[0] = word;
        mark_candidates(marker, 1, marker->search.only_displacements);
    }
}

bool mark_without_scanning(const struct block *block) {
    return bitmap_take(span_unreached(block->span), block->slot);
}

void mark_contents(struct marker *marker, const struct block *block) {
    size_t size = page_of(block->start)->scan_size;
    if (size != SCAN_NOTHING)
        push(marker, block->start, size);
}

bool mark_block(struct marker *marker, const struct block *block) {
    bool fresh = mark_without_scanning(block);
    if (fresh)
        mark_contents(marker, block);
    return fresh;
}

static void queue_run(void *marker, uintptr_t start, uintptr_t end) {
    const struct page *page = page_of(start);
    struct words *top = work_of(marker) + ((struct marker *)marker)->work.count;
    if (page->scan_size != SCAN_SPECIAL && may_hold_weak_slots(marker, start))
        queue_strong_words(marker, start, end);
    else if (page->scan_size != SCAN_SPECIAL && top > work_of(marker) &&
             top[-1].size != SCAN_SPECIAL && top[-1].start + top[-1].size == start)
        top[-1].size += end - start;
    else if (page->scan_size != SCAN_SPECIAL)
        push(marker, start, end - start);
    else
        for (; start < end; start += heap.spans[page->first_page].slot_size)
            push(marker, start, SCAN_SPECIAL);
}

void mark_slots(struct marker *marker, struct span *span, const uint64_t *bits) {
    slot_bits fresh;
    uint64_t *unreached = span_unreached(span);
    for (size_t word = 0; word < span_words(span); word++) {
        fresh[word] = bits[word] & unreached[word];
        unreached[word] &= ~fresh[word];
    }
    mark_slot_contents(marker, span, fresh);
}

void mark_slot_contents(struct marker *marker, const struct span *span, const uint64_t *bits) {
    if (kinds[span->kind].has_pointers)
        span_visit_runs(span, bits, queue_run, marker);
}

void mark_part_of_run(struct marker *marker, struct range run, struct range part) {
    const struct span *span = &heap.spans[page_of(run.start)->first_page];
    part = (struct range){max_size(run.start, part.start), min_size(run.end, part.end)};
    if (part.start >= part.end)
        return;
    if (kinds[span->kind].scan && !marker->diverted)
        queue_run(marker, part.start - (part.start - run.start) % span->slot_size, part.end);
    else if (needs_care(span))
        mark_range_carefully(marker, part.start, part.end);
    else
        queue_strong_words(marker, part.start, part.end);
}
