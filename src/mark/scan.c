/* Takes work off a marker's stack. It goes through in batches and in stages, each a short loop with
   no branch on the data: filter the words, locate their blocks, take the marks. What one stage
   prefetches has arrived by the time the next batch wants it. */
#include <string.h>

#include "mark/claim.h"

static size_t filter_pieces(struct marker *marker, const struct words *pieces, size_t count) {
    uintptr_t *found = marker->targets.words;
    return (size_t)(marker->filter(pieces, count, marker->search.low, marker->search.extent, found,
                                   marker->scratch) -
                    found);
}

void scan_pieces(struct marker *marker, const struct words *pieces, size_t count, bool displaced) {
    claim_candidates(marker, filter_pieces(marker, pieces, count), displaced);
}

/* Takes the next piece of a long range, and leaves the rest in halves for others to share. */
static struct words split(struct marker *marker, struct words range) {
    while (range.size > 16 * (size_t)PIECE_BYTES) {
        size_t half = align_down(range.size / 2, PIECE_BYTES);
        marker_push(marker, range.start + half, range.size - half);
        range.size = half;
    }
    marker_push(marker, range.start + PIECE_BYTES, range.size - PIECE_BYTES);
    return (struct words){range.start, PIECE_BYTES};
}

static void divert_batch(struct marker *marker) {
    for (size_t bytes = 0; marker->work.count && bytes < BATCH_BYTES;) {
        struct words piece = work_of(marker)[--marker->work.count];
        if (piece.size == SCAN_SPECIAL)
            scan_special(marker, piece.start);
        else
            scan_diverted(marker, piece);
        bytes += max_size(piece.size, sizeof(uintptr_t));
    }
}

/* The usual batch is read where it lies on the stack, under the `passed` pieces on top. False if
   too few plain pieces are there. */
static bool scan_plain_batch(struct marker *marker, size_t passed) {
    size_t below = marker->work.count - passed, bytes = 0;
    struct words *top = work_of(marker) + below, *first = top;
    for (size_t fours = min_size(below, BATCH_PIECES) / 4; fours-- && bytes < BATCH_BYTES;
         first -= 4) {
        size_t sum = first[-1].size + first[-2].size + first[-3].size + first[-4].size;
        size_t any = first[-1].size | first[-2].size | first[-3].size | first[-4].size;
        if (any & SCAN_SPECIAL || sum > PIECE_BYTES)
            break;
        bytes += sum;
    }
    size_t count = (size_t)(top - first);
    if (count < BATCH_PIECES / 8)
        return false;
    size_t found = filter_pieces(marker, first, count);
    memmove(first, top, passed * sizeof *top);
    marker->work.count -= count;
    marker->scanned_bytes += bytes;
    claim_candidates(marker, found, marker->search.only_displacements);
    return true;
}

static void scan_mixed_batch(struct marker *marker) {
    /* Filled backwards, so that the blocks that were prefetched first are read first. */
    struct words *end = marker->batch + BATCH_PIECES, *first = end;
    const struct words *bottom = work_of(marker), *top = bottom + marker->work.count;
    /* The limit on special blocks keeps a run of them from starving the batch, or other markers. */
    size_t bytes = 0, specials = 0;
    while (top > bottom && first > marker->batch && bytes < BATCH_BYTES &&
           specials < BATCH_PIECES) {
        struct words piece = *--top;
        if (UNLIKELY(piece.size == SCAN_SPECIAL || piece.size > PIECE_BYTES)) {
            marker->work.count = (size_t)(top - bottom);
            if (piece.size == SCAN_SPECIAL)
                scan_special(marker, piece.start);
            else
                bytes += (*--first = split(marker, piece)).size;
            top = bottom + marker->work.count;
            /* A step of a large block may be slow. */
            bool hurries = marker->search.deadline_ns && piece.size == SCAN_SPECIAL;
            specials += hurries && !page_of(piece.start)->size_class ? BATCH_PIECES : 1;
            continue;
        }
        *--first = piece;
        bytes += piece.size;
    }
    marker->work.count = (size_t)(top - bottom);
    marker->scanned_bytes += bytes;
    scan_pieces(marker, first, (size_t)(end - first), marker->search.only_displacements);
}

static void follow_lists(struct marker *marker) {
    size_t limit = marker->scanned_bytes + CHAIN_BYTES;
    for (size_t turns = 0; turns < BATCH_PIECES && marker->scanned_bytes < limit &&
                           marker->work.count && marker->work.count <= NARROW_STACK;
         turns++) {
        struct words top = work_of(marker)[marker->work.count - 1];
        if (top.size > NARROW_BYTES)
            return;
        if (top.size == SCAN_SPECIAL) {
            marker->work.count--;
            scan_special(marker, top.start);
        } else {
            follow_chain(marker);
        }
    }
}

void marker_step(struct marker *marker) {
    if (UNLIKELY(marker->diverted))
        return divert_batch(marker);
    follow_lists(marker);
    /* The newest blocks are still on their way from memory, so they wait for a batch. */
    size_t passed = min_size(min_size(marker->just_queued, BATCH_PIECES), marker->work.count / 2);
    if (!scan_plain_batch(marker, passed) && !(passed && scan_plain_batch(marker, 0)))
        scan_mixed_batch(marker);
}
