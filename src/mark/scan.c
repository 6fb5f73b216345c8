/* Takes work off a marker's stack. It goes through in batches and in stages, each a short loop with
   no branch on the data: filter the words, locate their blocks, take the marks. Meanwhile the next
   batch is on its way from memory. */
#include <string.h>

#include "mark/backlog.h"
#include "mark/claim.h"

enum { BATCHES_IN_A_STEP = 32 };

void scan_pieces(struct marker *marker, const struct words *pieces, size_t count, bool displaced) {
    uintptr_t *found = marker->targets.words;
    uintptr_t *end = marker->filters->pieces(pieces, count, marker->search.low,
                                             marker->search.extent, found, marker->scratch);
    claim_candidates(marker, (size_t)(end - found), displaced);
}

/* Takes the next piece of a long range, and leaves the rest in halves for others to share. */
static struct words split(struct marker *marker, struct words range) {
    while (range.size > UNSPLIT_BYTES) {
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

/* Takes pieces in fours while they are short. */
static void take_short_pieces(struct marker *marker, struct batch *batch) {
    const struct words *top = work_of(marker) + marker->work.count, *first = top;
    size_t bytes = 0, sizes = 0;
    for (size_t fours = min_size(marker->work.count, BATCH_PIECES) / 4;
         fours-- && bytes < BATCH_BYTES; first -= 4) {
        size_t sum = first[-1].size + first[-2].size + first[-3].size + first[-4].size;
        if (sum > PIECE_BYTES)
            break;
        sizes |= first[-1].size | first[-2].size | first[-3].size | first[-4].size;
        bytes += sum;
    }
    batch->count = (size_t)(top - first);
    batch->bytes = bytes;
    batch->has_special = sizes & SCAN_SPECIAL;
    memcpy(batch->pieces, first, batch->count * sizeof *first);
    marker->work.count -= batch->count;
}

static void take_batch(struct marker *marker, struct batch *batch) {
    take_short_pieces(marker, batch);
    while (marker->work.count && batch->count < BATCH_PIECES && batch->bytes < BATCH_BYTES) {
        struct words piece = work_of(marker)[--marker->work.count];
        if (piece.size > PIECE_BYTES)
            piece = split(marker, piece);
        batch->pieces[batch->count++] = piece;
        batch->bytes += piece.size;
        batch->has_special |= piece.size & SCAN_SPECIAL;
    }
}

static void put_back(struct marker *marker, const struct batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        marker_push(marker, batch->pieces[i].start, batch->pieces[i].size);
}

/* Leaves the plain pieces in the batch. */
static void scan_specials(struct marker *marker, struct batch *batch) {
    size_t kept = 0;
    bool is_late = false;
    for (size_t i = 0; i < batch->count; i++) {
        struct words piece = batch->pieces[i];
        if (piece.size != SCAN_SPECIAL) {
            batch->pieces[kept++] = piece;
        } else if (is_late) {
            marker_push(marker, piece.start, piece.size);
        } else {
            scan_special(marker, piece.start);
            /* A step of a large block may be slow. */
            is_late = !page_of(piece.start)->size_class && marker_is_late(marker);
        }
    }
    batch->count = kept;
}

static void announce(struct marker *marker, const struct batch *batch) {
    marker->upcoming = batch->pieces;
    marker->upcoming_end = batch->pieces + batch->count;
}

static void scan_batch(struct marker *marker, struct batch *batch) {
    prefetch_upcoming(marker, BEFORE_FILTERING);
    if (batch->has_special)
        scan_specials(marker, batch);
    marker->scanned_bytes += batch->bytes;
    scan_pieces(marker, batch->pieces, batch->count, marker->search.only_displacements);
    prefetch_upcoming(marker, LAST_CHANCE);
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
    struct batch *batch = &marker->batches[0];
    take_batch(marker, batch);
    announce(marker, batch);
    prefetch_upcoming(marker, LAST_CHANCE);
    for (size_t turn = 1; batch->count; turn++) {
        if (turn > 1 && marker_is_late(marker))
            return put_back(marker, batch);
        struct batch *next = &marker->batches[turn % 2];
        next->count = 0;
        if (turn < BATCHES_IN_A_STEP && marker->work.count)
            take_batch(marker, next);
        announce(marker, next);
        scan_batch(marker, batch);
        batch = next;
    }
}
