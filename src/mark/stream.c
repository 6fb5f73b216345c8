/* Waiting for memory is most of the cost, so the spans are listed first, and each is prefetched
   while the one before is read. */
#include "mark/stream.h"

#include "mark/claim.h"
#include "mark/crew.h"

enum { LOOK_AHEAD = HEAP_PAGE_SIZE, SPANS_BETWEEN_DEADLINE_CHECKS = 8 };

static struct {
    struct meta_array pages; /* of uint32_t: where each span starts */
    slot_chooser *choose;
} stream;

static void claim_found(struct marker *marker, const uintptr_t *end) {
    claim_candidates(marker, (size_t)(end - marker->targets.words),
                     marker->search.only_displacements);
}

static uintptr_t *read_span(struct marker *marker, const struct span *span, uintptr_t next_start,
                            uintptr_t *found) {
    size_t size = span->slot_size;
    uintptr_t start = span_start(span), end = start + span->pages * HEAP_PAGE_SIZE;
    struct slot_lines lines = {.group = start,
                               .reciprocal = size_classes.of[span->size_class].reciprocal};
    for (size_t word = 0; word < span_words(span); word++, lines.group += 64 * size) {
        size_t extent = align_up(min_size(64, span->slots - 64 * word) * size, CACHE_LINE);
        lines.wanted = stream.choose(span, word);
        marker->scanned_bytes += count_bits(lines.wanted) * size;
        for (size_t at = 0; lines.wanted && at < extent; at += BATCH_BYTES) {
            lines.offsets = (struct range){at, min_size(at + BATCH_BYTES, extent)};
            lines.ahead = LOOK_AHEAD + (lines.group + at + LOOK_AHEAD < end ? 0 : next_start - end);
            found =
                marker->filters->slots(&lines, marker->search.low, marker->search.extent, found);
            if ((size_t)(found - marker->targets.words) > PIECE_BYTES / sizeof *found) {
                claim_found(marker, found);
                found = marker->targets.words;
            }
        }
    }
    return found;
}

static void read_listed(struct marker *marker, struct range part) {
    const uint32_t *pages = stream.pages.items;
    uintptr_t *found = marker->targets.words;
    for (size_t i = part.start; i < part.end; i++) {
        size_t next = pages[min_size(i + 1, stream.pages.count - 1)];
        span_prefetch_entries(next);
        found = read_span(marker, &heap.spans[pages[i]], page_start(next), found);
    }
    claim_found(marker, found);
}

bool stream_suits(const struct marker *marker, const struct span *span, size_t count) {
    return span->size_class && page_is_scanned_whole(page_of(span_start(span))) &&
           !marker->search.is_weak && !marker->diverted && 4 * count > span->slots;
}

void stream_slots(struct marker *marker, const struct span *span, slot_chooser *choose) {
    uint32_t *page = meta_array_append(&stream.pages, sizeof *page);
    stream.choose = choose;
    if (!page)
        return claim_found(marker,
                           read_span(marker, span, span_start(span), marker->targets.words));
    *page = (uint32_t)span_page(span);
    if (marker->search.deadline_ns && stream.pages.count >= SPANS_BETWEEN_DEADLINE_CHECKS)
        stream_flush(marker);
}

void stream_flush(struct marker *marker) {
    if (marker->search.deadline_ns)
        read_listed(marker, (struct range){0, stream.pages.count});
    else if (stream.pages.count)
        crew_drain(marker, (struct chores){read_listed, stream.pages.count});
    stream.pages.count = 0;
}
