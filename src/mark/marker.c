/* A marking from start to end. */
#include "mark/marker.h"

#include <string.h>

#include "alloc/caches.h"
#include "mark/backlog.h"
#include "mark/crew.h"
#include "world/roots.h"

/* Finding a mapping's written pages, or stopping its thread, takes as long as scanning this much.
 */
#define MAPPING_COST KILOBYTES(8)

struct marker *marker_create(void) {
    struct marker *marker = meta_alloc(sizeof *marker);
    if (marker && !meta_array_reserve(&marker->work, sizeof(struct words), STACK_PIECES)) {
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
    marker->search = (struct search){
        .low = heap.start,
        .extent = heap.size,
        .only_displacements = pool == POOL_COLLECTED && pointer_rules.only_displacements,
    };
    FOR_EACH_SPAN(span) {
        /* Whole, since a word that points into the span's unused end finds a slot past the last. */
        memcpy(span_unreached(span), span->allocated, sizeof(slot_bits));
    }
    caches_exempt_slots();
    return marker;
}

void marker_end(struct marker *marker) {
    crew_review(marker);
    marker->work.count = 0;
    marker->overflowed = false;
    backlog_clear();
}

void marker_resume(struct marker *marker, uint64_t deadline_ns) {
    backlog_put(marker, marker->work.count);
    backlog_note_stale();
    marker->search.deadline_ns = deadline_ns;
}

bool marker_is_late(const struct marker *marker) {
    return marker->search.deadline_ns && monotonic_ns() > marker->search.deadline_ns;
}

void marker_skip_weak_slots(struct marker *marker, bool (*is_weak)(const any_word *slot)) {
    marker->search.is_weak = is_weak;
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

static bool has_work(const struct marker *marker) {
    return marker->work.count || !backlog_is_empty();
}

static void drain_alone(struct marker *marker, bool heeds_deadline) {
    while (marker->work.count || backlog_take(marker)) {
        marker_step(marker);
        if (heeds_deadline && marker_is_late(marker))
            return;
    }
}

/* With no memory for the backlog, work was dropped. Every marked block is scanned again, which
   finds what was lost; each pass marks more, so this ends. */
static void rescan_marked(struct marker *marker) {
    marker->overflowed = false;
    FOR_EACH_SPAN(span) {
        for (size_t slot = 0; slot < span->slots; slot++) {
            struct block block = {span_start(span) + slot * span->slot_size, span->slot_size, span,
                                  slot};
            if (bitmap_test(span->allocated, slot) && !block_is_unreached(&block)) {
                mark_contents(marker, &block);
                drain_alone(marker, false);
            }
        }
    }
}

bool marker_drain(struct marker *marker) {
    if (!marker->diverted)
        crew_drain(marker);
    drain_alone(marker, true);
    while (marker->overflowed)
        rescan_marked(marker);
    return !has_work(marker);
}

bool marker_drain_if_long(struct marker *marker) {
    return backlog_is_empty() || marker_drain(marker);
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
