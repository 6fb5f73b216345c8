/* Keeps heap.old. */
#include "collect/generations.h"

#include "mark/stream.h"

bool generations_begin(const struct span *span, bool minor) {
    word_pair *unreached = (word_pair *)span_unreached(span), *old = (word_pair *)span_old(span);
    word_pair any = {0, 0}, stays_marked = any - (uint64_t)minor;
    for (size_t pair = 0; pair < span_padded_words(span) / 2; pair++) {
        word_pair allocated = unreached[pair];
        any |= unreached[pair] = allocated & ~(old[pair] & stays_marked);
        old[pair] = allocated;
    }
    return any[0] | any[1];
}

/* The old blocks, and the young ones that are marked so far. Markers may be at work. */
static uint64_t old_or_marked(const struct span *span, size_t word) {
    return span_old(span)[word] & ~LOAD_RELAXED(span_unreached(span)[word]) & span->allocated[word];
}

void generations_scan_old(struct marker *marker, const struct span *span) {
    if (!kinds[span->kind].has_pointers)
        return;
    slot_bits marked;
    for (size_t word = 0; word < span_padded_words(span); word++)
        marked[word] = old_or_marked(span, word);
    if (stream_suits(marker, span, bitmap_count(marked, span_padded_words(span))))
        stream_slots(marker, span, old_or_marked);
    else
        mark_slot_contents(marker, span, marked);
}
