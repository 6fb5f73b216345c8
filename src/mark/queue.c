/* The ways to give a marker work, and the blocks that cannot simply be read from end to end. */
#include "mark/backlog.h"
#include "mark/claim.h"
#include "mark/territory.h"
#include "world/roots.h"

/* A slow search of a long range takes this much at a time, so that a deadline can stop it. */
#define SLOW_STRIDE KILOBYTES(64)

struct pointer_rules pointer_rules = {.displacements = {1}};

void marker_push(struct marker *marker, uintptr_t start, size_t size) {
    backlog_make_room(marker, 1);
    work_of(marker)[marker->work.count++] = (struct words){start, size};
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
        marker->scanned_bytes += stop < end ? sizeof(uintptr_t) : 0;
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
    return span->guarded || span_may_be_sparse(span);
}

static void scan_part(struct marker *marker, uintptr_t start, uintptr_t end) {
    marker->scanned_bytes += end - start;
    kinds[page_of(start)->kind].scan_part(marker, (struct range){start, end});
}

void scan_special(struct marker *marker, uintptr_t start) {
    const struct span *span = span_at(start);
    const struct kind *kind = &kinds[span->kind];
    if (UNLIKELY(!span->size_class) && kind->scan_part) {
        uintptr_t end = span_start(span) + span->slot_size;
        if (end - start > HEAP_PAGE_SIZE)
            marker_push(marker, end = start + HEAP_PAGE_SIZE, SCAN_SPECIAL);
        return scan_part(marker, start, end);
    }
    if (kind->scan) {
        marker->scanned_bytes += span->slot_size;
        kind->scan(marker, span->kind, start, span->slot_size);
        return;
    }
    uintptr_t end = start + span->slot_size - (start - span_start(span)) % span->slot_size;
    if (marker->search.deadline_ns && end - start > SLOW_STRIDE &&
        may_hold_weak_slots(marker, start)) {
        end = start + SLOW_STRIDE;
        marker_push(marker, end, SCAN_SPECIAL);
    }
    if (needs_care(span))
        mark_range_carefully(marker, start, end);
    else
        queue_strong_words(marker, start, end);
}

/* Strides overlap by a word, since the search may look at every byte. */
void scan_diverted(struct marker *marker, struct words piece) {
    if (marker->search.deadline_ns && piece.size > 2 * SLOW_STRIDE) {
        marker_push(marker, piece.start + SLOW_STRIDE, piece.size - SLOW_STRIDE);
        piece.size = SLOW_STRIDE + sizeof(uintptr_t);
    }
    marker->diverted(marker, piece.start, piece.start + piece.size);
}

void mark_range(struct marker *marker, uintptr_t start, uintptr_t end) {
    start = align_up(start, sizeof(uintptr_t));
    end = align_down(end, sizeof(uintptr_t));
    /* One block may have more ranges than a stack holds, and every rescan would drop them again. */
    for (; UNLIKELY(marker->has_rescanned) && !marker->diverted && start < end;
         start += sizeof start)
        mark_word(marker, *(const any_word *)start);
    if (start < end)
        marker_push(marker, start, end - start);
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
        uintptr_t limit = min_size(end, start + BATCH_BYTES / 2);
        /* The processor's own prefetching stops at the end of a page. */
        for (uintptr_t at = start + BATCH_BYTES; at < min_size(limit + BATCH_BYTES, end); at += 64)
            __builtin_prefetch((const void *)at);
        uintptr_t stop = find_weak_slot(marker, start, limit);
        scan_pieces(marker, &(struct words){start, stop - start}, 1,
                    marker->search.only_displacements && !any_interior);
        start = stop < limit ? stop + sizeof(uintptr_t) : stop;
    }
}

void mark_like_stack(void *marker, uintptr_t start, uintptr_t end) {
    mark_range_now(marker, start, end, true);
}

void mark_word(struct marker *marker, uintptr_t word) {
    if (!heap_contains(word))
        return;
    backlog_make_room(marker, 1);
    claim_word(marker, word);
}

bool mark_without_scanning(const struct block *block) {
    return territory_set_mark(block, true);
}

void unmark_block(const struct block *block) {
    territory_set_mark(block, false);
}

void mark_contents(struct marker *marker, const struct block *block) {
    const struct page *page = page_of(block->start);
    if (page->scan_size != SCAN_NOTHING)
        marker_push(marker, block->start,
                    page_is_scanned_whole(page) ? page->scan_size : SCAN_SPECIAL);
}

bool mark_block(struct marker *marker, const struct block *block) {
    bool fresh = mark_without_scanning(block);
    if (fresh)
        mark_contents(marker, block);
    return fresh;
}

static void queue_run(void *marker, uintptr_t start, uintptr_t end) {
    const struct page *page = page_of(start);
    if (page_is_scanned_whole(page))
        queue_strong_words(marker, start, end);
    else if (page->size_class && kinds[page->kind].scan_part)
        scan_part(marker, start, end);
    else
        for (; start < end; start += heap.spans[page->first_page].slot_size)
            marker_push(marker, start, SCAN_SPECIAL);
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
    uintptr_t start = span_start(span);
    if (!kinds[span->kind].has_pointers)
        return;
    if (!page_is_scanned_whole(page_of(start)) || may_hold_weak_slots(marker, start))
        return span_visit_runs(span, bits, queue_run, marker);
    backlog_make_room(marker, TABLE_SPAN_MARKS / 2);
    struct words *top = work_of(marker) + marker->work.count;
    size_t size = span->slot_size;
    for (size_t word = 0; word < span_words(span); word++, start += 64 * size) {
        uint64_t firsts = bits[word] & ~(bits[word] << 1), lasts = bits[word] & ~(bits[word] >> 1);
        if (firsts & 1 && top > work_of(marker) && top[-1].size != SCAN_SPECIAL &&
            top[-1].start + top[-1].size == start) {
            top[-1].size += (lowest_bit(lasts) + 1) * size;
            firsts &= firsts - 1;
            lasts &= lasts - 1;
        }
        for (; firsts; firsts &= firsts - 1, lasts &= lasts - 1)
            *top++ = (struct words){start + lowest_bit(firsts) * size,
                                    (lowest_bit(lasts) + 1 - lowest_bit(firsts)) * size};
    }
    marker->work.count = (size_t)(top - work_of(marker));
}

void mark_part_of_run(struct marker *marker, struct range run, struct range part) {
    const struct span *span = span_at(run.start);
    part = (struct range){max_size(run.start, part.start), min_size(run.end, part.end)};
    if (part.start >= part.end)
        return;
    if (kinds[span->kind].scan_part && !marker->diverted)
        scan_part(marker, part.start, part.end);
    else if (kinds[span->kind].scan && !marker->diverted)
        queue_run(marker, part.start - (part.start - run.start) % span->slot_size, part.end);
    else if (needs_care(span))
        mark_range_carefully(marker, part.start, part.end);
    else
        queue_strong_words(marker, part.start, part.end);
}
