/* A marking from start to end. */
#include "mark/marker.h"

#include <string.h>

#include "alloc/caches.h"
#include "mark/crew.h"
#include "mark/worklist.h"
#include "world/roots.h"

/* A stack that grew past this is not kept for the next cycle. */
enum { KEPT_WORK = 16384, LEAST_WORK = 2 * MOST_CANDIDATES };

/* Finding a mapping's written pages, or stopping its thread, takes as long as scanning this much.
 */
#define MAPPING_COST KILOBYTES(8)

struct marker *marker_create(void) {
    struct marker *marker = meta_alloc(sizeof *marker);
    if (marker && !meta_array_reserve(&marker->work, sizeof(struct words), LEAST_WORK)) {
        meta_free(marker, sizeof *marker);
        return NULL;
    }
    if (marker)
        marker->filter = word_filter_best();
    return marker;
}

void marker_destroy(struct marker *marker) {
    if (marker)
        meta_array_free(&marker->work, sizeof(struct words));
    meta_free(marker, sizeof *marker);
}

struct marker *marker_begin(enum pool pool) {
    static struct marker *marker;
    if (!marker && !(marker = marker_create()))
        return NULL;
    marker->scanned_bytes = 0;
    marker->diverted = NULL;
    marker->search = (struct search){heap.start, heap.size, NULL, false,
                                     pool == POOL_COLLECTED && pointer_rules.only_displacements};
    FOR_EACH_SPAN(span) {
        /* Whole, since a word that points into the span's unused end finds a slot past the last. */
        memcpy(span_unreached(span), span->allocated, sizeof(slot_bits));
    }
    caches_exempt_slots();
    return marker;
}

void marker_end(struct marker *marker) {
    struct meta_array smaller = {0};
    crew_review(marker);
    if (marker->work.capacity > KEPT_WORK &&
        meta_array_reserve(&smaller, sizeof(struct words), LEAST_WORK)) {
        meta_array_free(&marker->work, sizeof(struct words));
        marker->work = smaller;
    }
}

void marker_narrow(struct marker *marker) {
    static struct meta_array searched;
    size_t count = heap.size >> HEAP_PAGE_SHIFT, first = count, end = 0, searched_count = 0;
    if (!meta_array_reserve(&searched, 1, count))
        return;
    uint8_t *pages = memset(searched.items, 0, count);
    FOR_EACH_SPAN(span) {
        if (bitmap_find(span_unreached(span), 0, span->slots, true) == span->slots)
            continue;
        memset(pages + span_page(span), 1, span->pages);
        searched_count += span->pages;
        first = min_size(first, span_page(span));
        end = span_page(span) + span->pages;
    }
    marker->search.low = page_start(first);
    marker->search.extent = first < end ? (end - first) << HEAP_PAGE_SHIFT : 0;
    marker->search.pages = 2 * searched_count < end - min_size(first, end) ? pages : NULL;
    marker->search.narrowed = true;
}

static void drain_stack(struct marker *marker) {
    while (marker->work.count)
        marker_step(marker);
}

/* With no memory for a longer stack, work was dropped. Every marked block is scanned again, which
   finds what was lost; each pass marks more, so this ends. */
static void rescan_marked(struct marker *marker) {
    marker->overflowed = false;
    FOR_EACH_SPAN(span) {
        for (size_t slot = 0; slot < span->slots; slot++) {
            struct block block = {span_start(span) + slot * span->slot_size, span->slot_size, span,
                                  slot};
            if (bitmap_test(span->allocated, slot) && !block_is_unreached(&block)) {
                mark_contents(marker, &block);
                drain_stack(marker);
            }
        }
    }
}

void marker_drain(struct marker *marker) {
    if (!marker->diverted)
        crew_drain(marker);
    drain_stack(marker);
    while (marker->overflowed)
        rescan_marked(marker);
}

void marker_drain_if_long(struct marker *marker) {
    if (marker->work.count > KEPT_WORK / 2)
        marker_drain(marker);
}

static void mark_root(void *context, uintptr_t start, uintptr_t end) {
    const struct root *root = context;
    bool is_thread = root->type == ROOT_REGISTERS || root->type == ROOT_STACK;
    mark_range_now(root->context, start, end, is_thread);
}

void mark_roots(struct marker *marker, unsigned scope) {
    roots_visit(scope, mark_root, marker);
    marker->scanned_bytes += roots_maps()->list.count * MAPPING_COST;
}

void mark_pool(struct marker *marker, enum pool pool) {
    FOR_EACH_SPAN(span) {
        if (span_pool(span) == pool)
            mark_slots(marker, span, span->allocated);
        marker_drain_if_long(marker);
    }
}

void marker_divert(struct marker *marker, range_visitor *scan) {
    marker->diverted = scan;
}

size_t marker_scanned_bytes(const struct marker *marker) {
    return marker->scanned_bytes;
}
