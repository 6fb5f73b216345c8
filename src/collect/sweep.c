/* Turns unreached blocks into free slots. */
#include "collect/sweep.h"

#include <string.h>

#include "base/options.h"
#include "collect/totals.h"
#include "heap/arena.h"
#include "heap/span.h"
#include "heap/usage.h"

/* Words of this byte are no valid address. */
enum { POISON = 0xdb };
/* A span is nearly full while no more than one slot in this many is free. */
enum { FEW_HOLES = 16 };

static size_t count_unreached(const struct span *span) {
    return bitmap_count(span_unreached(span), span_padded_words(span));
}

size_t span_unreached_bytes(const struct span *span) {
    return count_unreached(span) * span->slot_size;
}

size_t unreached_bytes(enum pool pool) {
    size_t bytes = 0;
    FOR_EACH_SPAN(span) {
        if (span_pool(span) == pool)
            bytes += span_unreached_bytes(span);
    }
    return bytes;
}

static void poison(void *unused, uintptr_t start, uintptr_t end) {
    (void)unused;
    memset((void *)start, POISON, end - start);
}

void sweep_span(struct span *span, bool rests_full_spans) {
    uint64_t *unreached = span_unreached(span);
    enum pool pool = span_pool(span);
    size_t count = count_unreached(span), bytes = count * span->slot_size;
    /* Slots that the program has protected could not be handed out again. */
    if (span->guarded || (!count && (rests_full_spans || span->listed || !span->free_slots)))
        return;
    if (options.stress)
        span_visit_runs(span, unreached, poison, NULL);
    for (size_t word = 0; word < span_padded_words(span); word += 2) {
        word_pair *dead = (word_pair *)(unreached + word);
        *(word_pair *)(span->allocated + word) &= ~*dead;
        if (pool == POOL_COLLECTED)
            *(word_pair *)(span_old(span) + word) &= ~*dead;
        *dead = (word_pair){0, 0};
    }
    STORE_RELAXED(totals.reclaimed[pool], totals.reclaimed[pool] + bytes);
    if (span->size_class) {
        arena_note_swept(span, count,
                         !rests_full_spans || span->free_slots + count > span->slots / FEW_HOLES);
    } else {
        usage_add(pool, -(ptrdiff_t)bytes);
        span_release(span);
    }
}

void sweep(enum pool pool) {
    FOR_EACH_SPAN(span) {
        if (span_pool(span) == pool)
            sweep_span(span, false);
    }
}
