/* Keeps heap.old. */
#include "collect/generations.h"

bool generations_begin(const struct span *span, bool minor) {
    uint64_t *unreached = span_unreached(span), *old = span_old(span), any = 0;
    for (size_t word = 0; word < span_words(span); word++) {
        uint64_t allocated = unreached[word];
        any |= unreached[word] = minor ? allocated & ~old[word] : allocated;
        old[word] = allocated;
    }
    return any;
}

void generations_scan_old(struct marker *marker, const struct span *span) {
    slot_bits marked;
    for (size_t word = 0; word < span_words(span); word++)
        marked[word] = span_old(span)[word] & span_reached(span, word);
    mark_slot_contents(marker, span, marked);
}
