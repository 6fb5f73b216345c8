/* The marker's inner loops. Work goes through in batches and in stages, each a short loop with no
   branch on the data: filter the words, look up their blocks, test the marks. What one stage
   prefetches has arrived by the time the next, or the next batch, wants it. */
#include "mark/marker.h"
#include "mark/worklist.h"
#include "world/roots.h"

/* A malloc block of this size may be mostly untouched, and reading it would fill page tables. */
#define SPARSE_BLOCK MEGABYTES(16)

struct pointer_rules pointer_rules = {.displacements = {1}};

static struct words *work_of(const struct marker *marker) {
    return marker->work.items;
}

/* There is always room for a batch's results on an empty stack. */
static bool make_room(struct marker *marker, size_t count) {
    size_t wanted = marker->work.count + count + 1;
    if (LIKELY(wanted <= marker->work.capacity) ||
        meta_array_reserve(&marker->work, sizeof(struct words), wanted))
        return true;
    marker->overflowed = true;
    marker->work.count = 0;
    return false;
}

static void push(struct marker *marker, uintptr_t start, size_t size) {
    make_room(marker, 1);
    work_of(marker)[marker->work.count++] = (struct words){start, size};
}

static ALWAYS_INLINE bool is_displacement(size_t offset) {
    return (offset < LARGEST_DISPLACEMENT) &
           bitmap_test(pointer_rules.displacements, offset % LARGEST_DISPLACEMENT);
}

/* Looks up each candidate. A free page leads to the bitmap of page 0, which is all clear. */
static ALWAYS_INLINE size_t find_targets(struct marker *marker, size_t count, bool displaced) {
    const struct page *pages = heap.pages;
    const uint64_t *unreached = heap.unreached[0];
    uintptr_t low = heap.start;
    struct target *target = marker->targets;
    for (size_t i = 0; i < count; i++) {
        uintptr_t offset = marker->candidates[i];
        const struct page *page = &pages[offset >> HEAP_PAGE_SHIFT];
        size_t span_offset = (size_t)page->first_page << HEAP_PAGE_SHIFT;
        size_t slot = (offset - span_offset) * page->reciprocal >> 32;
        size_t start = span_offset + slot * page->slot_size;
        size_t bit = (size_t)page->first_page * SLOT_WORDS * 64 + slot;
        __builtin_prefetch(&unreached[bit / 64], 1);
        *target = (struct target){{low + start, page->scan_size}, bit};
        target += !displaced || is_displacement(offset - start);
    }
    return (size_t)(target - marker->targets);
}

static ALWAYS_INLINE void mark_targets(struct marker *marker, size_t count, bool shared) {
    uint64_t *unreached = heap.unreached[0];
    struct words *top = work_of(marker) + marker->work.count;
    for (size_t i = 0; i < count; i++) {
        const struct target *target = &marker->targets[i];
        uint64_t *word = &unreached[target->bit / 64], mask = (uint64_t)1 << (target->bit % 64);
        uint64_t before = LOAD_RELAXED(*word);
        bool fresh = before & mask;
        if (!shared)
            *word = before & ~mask;
        else if (fresh)
            fresh = __atomic_fetch_and(word, ~mask, __ATOMIC_RELAXED) & mask;
        bool queued = fresh & (target->contents.size != SCAN_NOTHING);
        __builtin_prefetch(queued ? (const void *)target->contents.start : (const void *)top);
        *top = target->contents;
        top += queued;
    }
    marker->work.count = (size_t)(top - work_of(marker));
}

static void mark_candidates(struct marker *marker, size_t count, bool displaced) {
    count = displaced ? find_targets(marker, count, true) : find_targets(marker, count, false);
    make_room(marker, count);
    if (marker->shares_marks)
        mark_targets(marker, count, true);
    else
        mark_targets(marker, count, false);
}

static void scan_pieces(struct marker *marker, const struct words *pieces, size_t count,
                        bool displaced) {
    uintptr_t *end = marker->filter(pieces, count, heap.start, heap.size, marker->candidates);
    mark_candidates(marker, (size_t)(end - marker->candidates), displaced);
}

static void visit_readable(void *marker, uintptr_t start, uintptr_t end) {
    if (heap_contains(start))
        mark_range(marker, start, end);
    else
        mark_range_now(marker, start, end, false);
}

static NEVER_INLINE void scan_special(struct marker *marker, uintptr_t start) {
    static struct lock reader_lock;
    const struct span *span = &heap.spans[page_of(start)->first_page];
    const struct kind *kind = &kinds[span->kind];
    size_t size = span->slot_size;
    if (kind->scan) {
        marker->scanned_bytes += size;
        kind->scan(marker, span->kind, start, size);
    } else if (span->guarded || (span->kind == KIND_MALLOC && size >= SPARSE_BLOCK)) {
        lock_acquire(&reader_lock);
        roots_read(start, start + size, visit_readable, marker);
        lock_release(&reader_lock);
    } else {
        push(marker, start, size);
    }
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
    size_t count = 0, bytes = 0, left = marker->work.count;
    const struct words *work = work_of(marker);
    while (left && count < BATCH_PIECES && bytes < BATCH_BYTES) {
        struct words piece = work[--left];
        if (UNLIKELY(piece.size - 2 > PIECE_BYTES - 2) || UNLIKELY(marker->diverted)) {
            marker->work.count = left;
            if (piece.size == SCAN_SPECIAL)
                scan_special(marker, piece.start);
            else if (marker->diverted)
                marker->diverted(marker, piece.start, piece.start + piece.size);
            else
                bytes += (marker->batch[count++] = split(marker, piece)).size;
            work = work_of(marker);
            left = marker->work.count;
            /* Keeps a run of special blocks from starving the batch, or the other markers. */
            bytes += sizeof(uintptr_t);
            continue;
        }
        marker->batch[count++] = piece;
        bytes += piece.size;
    }
    marker->work.count = left;
    marker->scanned_bytes += bytes;
    scan_pieces(marker, marker->batch, count, marker->only_displacements);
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
    for (start = align_up(start, sizeof(uintptr_t)); start < end; start += BATCH_BYTES) {
        struct words piece = {start, min_size(end - start, BATCH_BYTES)};
        scan_pieces(marker, &piece, 1, marker->only_displacements && !any_interior);
    }
}

void mark_word(struct marker *marker, uintptr_t word) {
    if (heap_contains(word)) {
        marker->candidates[0] = word - heap.start;
        mark_candidates(marker, 1, marker->only_displacements);
    }
}

bool mark_without_scanning(const struct block *block) {
    uint64_t *word = &span_unreached(block->span)[block->slot / 64];
    uint64_t mask = (uint64_t)1 << (block->slot % 64);
    return (LOAD_RELAXED(*word) & mask) &&
           (__atomic_fetch_and(word, ~mask, __ATOMIC_RELAXED) & mask);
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
    if (page->scan_size != SCAN_SPECIAL)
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
    if (kinds[span->kind].has_pointers)
        span_visit_runs(span, fresh, queue_run, marker);
}
