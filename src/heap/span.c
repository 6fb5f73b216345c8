/* Keeps a span and the entries of its pages in step. */
#include "heap/span.h"

#include <string.h>

#include "base/options.h"
#include "heap/page_runs.h"
#include "os/meta.h"

static uint16_t scan_size(const struct span *span) {
    const struct kind *kind = &kinds[span->kind];
    if (!kind->has_pointers)
        return SCAN_NOTHING;
    if (kind->windows && kind->windows[span->size_class] && !span->guarded)
        return kind->windows[span->size_class];
    bool special = kind->scan || span->guarded || span->size_class == 0;
    return special ? SCAN_SPECIAL : (uint16_t)span->slot_size;
}

void span_describe(const struct span *span, size_t from) {
    struct page *pages = &heap.pages[span_page(span)];
    struct page entry = {
        .reciprocal = size_classes.of[span->size_class].reciprocal,
        .first_page = (uint32_t)span_page(span),
        .slot_size = size_classes.of[span->size_class].size,
        .scan_size = scan_size(span),
        .free_class = pages->free_class,
        .kind = span->kind,
        .size_class = span->size_class,
        .arena = span->arena,
    };
    /* Otherwise the compiler stores each field of each entry. */
    word_pair whole;
    memcpy(&whole, &entry, sizeof entry);
    for (size_t i = from, end = span->pages; i < end; i++)
        *(word_pair *)&pages[i] = whole;
}

void span_watch_frees(const struct span *span, bool watch) {
    struct page *pages = &heap.pages[span_page(span)];
    for (size_t i = 0; span->size_class && i < span->pages; i++)
        pages[i].free_class = watch ? 0 : span->size_class * FREE_CLASS_SCALE;
}

void span_stop_tracing(const struct span *span) {
    for (size_t i = 0; i < span->pages; i++)
        heap.pages[span_page(span) + i].scan_size = SCAN_NOTHING;
}

struct span *span_create(size_t first_page, size_t pages, unsigned kind, size_t size_class,
                         unsigned arena) {
    struct span *span = &heap.spans[first_page];
    span->pages = (uint32_t)pages;
    span->kind = (uint8_t)kind;
    span->size_class = (uint8_t)size_class;
    span->arena = (uint8_t)arena;
    span->padded = false;
    span->slot_size = size_class ? size_classes.of[size_class].size : pages << HEAP_PAGE_SHIFT;
    span->slots = span->free_slots = size_class ? size_classes.of[size_class].slots : 1;
    if (heap.cycle_is_open)
        zero_lines(span_unreached(span), sizeof(slot_bits));
    bool protects = options.mode == MODE_PROTECT;
    if (protects)
        zero_lines(span_quarantined(span), sizeof(slot_bits));
    heap.pages[first_page].free_class =
        kind == KIND_MALLOC && !protects ? (uint8_t)(size_class * FREE_CLASS_SCALE) : 0;
    span_describe(span, 0);
    return span;
}

void span_shorten(struct span *span, size_t pages) {
    size_t first = span_page(span) + pages, count = span->pages - pages;
    memset(&heap.pages[first], 0, count * sizeof(struct page));
    page_runs_give(first, count);
    span->pages = (uint32_t)pages;
    span->slot_size = pages << HEAP_PAGE_SHIFT;
}

void span_release(struct span *span) {
    span_shorten(span, 0);
    if (span_pool(span) == POOL_COLLECTED && span->size_class == 0)
        span_old(span)[0] = 0;
    if (span->has_verdicts)
        memset(span_verdicts(span), 0, sizeof(struct verdicts));
    meta_free(span->notes, span->slots * sizeof *span->notes);
    zero_lines(span, sizeof *span);
}
