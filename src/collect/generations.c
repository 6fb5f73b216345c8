/* Keeps heap.old. */
#include "collect/generations.h"

void generations_begin(bool minor) {
    FOR_EACH_SPAN(span) {
        uint64_t *unreached = span_unreached(span), *old = span_old(span);
        for (size_t word = 0; span_pool(span) == POOL_COLLECTED && word < span_words(span);
             word++) {
            uint64_t allocated = unreached[word];
            if (minor)
                unreached[word] &= ~old[word];
            old[word] = allocated;
        }
    }
}

void generations_scan_old(struct marker *marker) {
    marker_narrow(marker);
    FOR_EACH_SPAN(span) {
        if (span_pool(span) != POOL_COLLECTED)
            continue;
        slot_bits marked;
        for (size_t word = 0; word < span_words(span); word++)
            marked[word] = span_old(span)[word] & ~span_unreached(span)[word];
        mark_slot_contents(marker, span, marked);
        marker_drain_if_long(marker);
    }
}
