/* Runs of slots are gathered into batches. Waiting for memory is most of the cost, so each batch
   prefetches the stretch of heap that follows it. */
#include "mark/stream.h"

#include "mark/worklist.h"

enum { CACHE_LINE = 64, LOOK_AHEAD = 4096 };

void stream_flush(struct marker *marker) {
    struct stream *batch = &marker->stream;
    if (!batch->count)
        return;
    struct words last = batch->pieces[batch->count - 1];
    uintptr_t end = last.start + last.size;
    uintptr_t ahead = batch->prefetched - end <= LOOK_AHEAD + CACHE_LINE ? batch->prefetched : end;
    for (; ahead < end + LOOK_AHEAD; ahead += CACHE_LINE)
        __builtin_prefetch((const void *)ahead);
    batch->prefetched = ahead;
    scan_pieces(marker, batch->pieces, batch->count, false);
    marker->scanned_bytes += batch->bytes;
    batch->count = batch->bytes = 0;
    marker_drain_if_long(marker);
}

static ALWAYS_INLINE void add_run(struct marker *marker, uintptr_t start, size_t size) {
    struct stream *batch = &marker->stream;
    while (size) {
        size_t taken = min_size(size, PIECE_BYTES);
        batch->pieces[batch->count++] = (struct words){start, taken};
        batch->bytes += taken;
        if (batch->bytes >= PIECE_BYTES || batch->count == BATCH_PIECES)
            stream_flush(marker);
        start += taken;
        size -= taken;
    }
}

void stream_slots(struct marker *marker, const struct span *span, const uint64_t *bits) {
    size_t size = span->slot_size, words = span_words(span);
    uintptr_t base = span_start(span);
    for (size_t word = 0; word < words; word++, base += 64 * size) {
        for (uint64_t left = bits[word]; left;) {
            struct range run = take_bit_run(&left);
            add_run(marker, base + run.start * size, (run.end - run.start) * size);
        }
    }
}
