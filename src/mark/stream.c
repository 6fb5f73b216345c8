/* Waiting for memory is most of the cost, so a span is held until the next one is known, and that
   is prefetched while the first is read. */
#include "mark/stream.h"

#include <string.h>

#include "mark/claim.h"
#include "mark/crew.h"

enum { LOOK_AHEAD = HEAP_PAGE_SIZE };

static void claim_found(struct marker *marker, const uintptr_t *end) {
    claim_candidates(marker, (size_t)(end - marker->targets.words),
                     marker->search.only_displacements);
}

static void read_held_span(struct marker *marker, uintptr_t next_start) {
    const struct span *span = marker->stream.span;
    size_t size = span->slot_size;
    uintptr_t start = span_start(span), end = start + span->pages * HEAP_PAGE_SIZE;
    uintptr_t *found = marker->targets.words;
    struct slot_lines lines = {.group = start,
                               .reciprocal = size_classes.of[span->size_class].reciprocal};
    for (size_t word = 0; word < span_words(span); word++, lines.group += 64 * size) {
        size_t extent = align_up(min_size(64, span->slots - 64 * word) * size, CACHE_LINE);
        lines.wanted = marker->stream.bits[word];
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
    claim_found(marker, found);
    marker->stream.span = NULL;
    marker_drain_if_long(marker);
}

bool stream_suits(const struct marker *marker, const struct span *span, const uint64_t *bits) {
    /* Only what is queued can be shared, which with many markers is the quicker way. */
    if (!span->size_class || !page_is_scanned_whole(page_of(span_start(span))) ||
        marker->search.is_weak || marker->diverted || crew_helpers() > 1)
        return false;
    return 4 * bitmap_count(bits, span_padded_words(span)) > span->slots;
}

void stream_slots(struct marker *marker, const struct span *span, const uint64_t *bits) {
    if (marker->stream.span)
        read_held_span(marker, span_start(span));
    marker->stream.span = span;
    memcpy(marker->stream.bits, bits, sizeof(slot_bits));
}

void stream_flush(struct marker *marker) {
    if (marker->stream.span)
        read_held_span(marker, span_start(marker->stream.span));
}
