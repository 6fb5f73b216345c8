/* A second marking that never looks inside a movable object: whatever it reaches is pinned. Every
   live block of another kind is a root to it, so it reads straight through and traces nothing. */
#include "collect/pins.h"

#include <string.h>

#include "collect/finalizers.h"
#include "collect/gc_cycle.h"
#include "collect/layout.h"
#include "heap/span.h"
#include "os/word_filter.h"
#include "world/roots.h"

enum { PIECE_WORDS = 256 };

static void pin(uintptr_t address) {
    const struct page *page = page_of(address);
    if (kind_is_movable(page->kind))
        bitmap_clear(heap.unreached[page->first_page], page_slot(page, address));
}

/* Any address in an object pins it, whatever the pointer rules say, and so does the one just past
   its end: a loop may hold only that. */
static void pin_from_words(void *marker, uintptr_t start, uintptr_t end) {
    (void)marker;
    const struct word_filters *filters = word_filters_best();
    uintptr_t found[PIECE_WORDS + FILTER_SLACK];
    size_t most = PIECE_WORDS * sizeof *found;
    end = align_down(end, sizeof *found);
    for (start = align_up(start, sizeof *found); start < end; start += most) {
        struct words piece = {start, min_size(end - start, most)};
        uintptr_t *last = filters->pieces(&piece, 1, heap.start + 1, heap.size, found, NULL);
        for (const uintptr_t *word = found; word < last; word++) {
            pin(*word - 1);
            if (heap_contains(*word))
                pin(*word);
        }
    }
}

/* Part of a guarded span cannot be touched, so its slots are not updated and must pin instead. */
static bool is_precise(const struct span *span) {
    return kind_is_movable(span->kind) && !span->guarded;
}

static bool is_scanned(const struct span *span) {
    return span_pool(span) != POOL_MALLOC || gc_client.root_scope & ROOTS_ORDINARY;
}

/* Makes the live blocks the unreached ones, and sets the dead aside. */
static void begin(slot_bits *dead) {
    FOR_EACH_SPAN(span) {
        uint64_t *unreached = span_unreached(span), *saved = dead[span_page(span)];
        if (span_pool(span) == POOL_COLLECTED)
            memcpy(saved, unreached, sizeof(slot_bits));
        for (size_t word = 0; is_scanned(span) && word < span_words(span); word++)
            unreached[word] = span->allocated[word] & ~saved[word];
        if (is_precise(span))
            span_stop_tracing(span);
    }
    marker_exempt_cached_slots();
}

/* Trades the dead for what is still unreached, which no block of another kind is. */
static void end(slot_bits *dead) {
    FOR_EACH_SPAN(span) {
        if (span_pool(span) != POOL_COLLECTED)
            continue;
        uint64_t *unreached = span_unreached(span), *saved = dead[span_page(span)];
        for (size_t word = 0; word < span_words(span); word++) {
            uint64_t loose = unreached[word];
            unreached[word] = saved[word];
            saved[word] = loose;
        }
        if (is_precise(span))
            span_describe(span, 0);
    }
}

bool pins_find(struct marker *marker, pin_source *more, slot_bits *loose) {
    begin(loose);
    /* A minor cycle has narrowed the search to other pages. */
    marker_narrow(marker);
    marker_divert(marker, pin_from_words);
    FOR_EACH_SPAN(span) {
        if (!is_precise(span) && is_scanned(span))
            mark_slots(marker, span, span->allocated);
        marker_drain_if_long(marker);
    }
    mark_roots(marker, gc_client.root_scope);
    address_table_unsettle(&finalizers.registered);
    finalizers_mark_roots(marker);
    more(marker);
    marker_drain(marker);
    marker_divert(marker, NULL);
    end(loose);
    return roots_complete();
}
