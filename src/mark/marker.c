/* A marking from start to end. */
#include "mark/marker.h"

#include <string.h>

#include "alloc/caches.h"
#include "mark/backlog.h"
#include "mark/crew.h"
#include "world/roots.h"

/* Finding a mapping's written pages takes as long as scanning this much. */
#define MAPPING_COST KILOBYTES(8)

/* The spans that have unreached blocks. */
static struct {
    bool active;
    struct meta_array pages; /* a byte for each page of the heap */
    size_t first, end, count;
} narrowing;

struct marker *marker_create(void) {
    struct marker *marker = meta_alloc(sizeof *marker);
    if (marker && !meta_array_reserve(&marker->work, sizeof(struct words), STACK_PIECES)) {
        meta_free(marker, sizeof *marker);
        return NULL;
    }
    if (marker) {
        marker->filters = word_filters_best();
        marker->lookup = block_lookup_vectored();
    }
    return marker;
}

void marker_destroy(struct marker *marker) {
    if (marker)
        meta_array_free(&marker->work, sizeof(struct words));
    meta_free(marker, sizeof *marker);
}

struct marker *marker_open(enum pool pool) {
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
    narrowing.active = false;
    return marker;
}

/* A slot that is free again must not pass its age or its privilege on. */
static void exempt(const struct span *span, size_t word, uint64_t mask) {
    span_unreached(span)[word] &= ~mask;
    if (span_pool(span) == POOL_COLLECTED)
        span_old(span)[word] &= ~mask;
    else if (span->has_verdicts)
        span_verdicts(span)->kept[word] &= ~mask;
}

void marker_exempt_cached_slots(void) {
    caches_visit_slots(exempt);
}

struct marker *marker_begin(enum pool pool) {
    struct marker *marker = marker_open(pool);
    FOR_EACH_SPAN(span) span_unreach_all(span);
    marker_exempt_cached_slots();
    return marker;
}

void marker_end(struct marker *marker) {
    crew_review(marker);
    marker->work.count = 0;
    marker->overflowed = marker->has_rescanned = false;
    backlog_clear();
}

void marker_resume(struct marker *marker, uint64_t deadline_ns) {
    backlog_put(marker, marker->work.count);
    backlog_note_stale();
    marker_set_deadline(marker, deadline_ns);
}

void marker_set_deadline(struct marker *marker, uint64_t deadline_ns) {
    marker->search.deadline_ns = deadline_ns;
}

bool marker_is_late(const struct marker *marker) {
    return deadline_has_passed(marker->search.deadline_ns);
}

void marker_skip_weak_slots(struct marker *marker, bool (*is_weak)(const any_word *slot)) {
    marker->search.is_weak = is_weak;
}

void marker_start_narrowing(void) {
    narrowing.active = true;
    narrowing.first = SIZE_MAX;
    narrowing.end = narrowing.count = 0;
}

void marker_search_span(const struct span *span) {
    size_t first = span_page(span), end = first + span->pages;
    narrowing.pages.count = narrowing.end;
    narrowing.active &= meta_array_reserve(&narrowing.pages, 1, end);
    if (!narrowing.active)
        return;
    uint8_t *pages = narrowing.pages.items;
    memset(pages + narrowing.end, 0, first - narrowing.end);
    memset(pages + first, 1, span->pages);
    narrowing.first = min_size(narrowing.first, first);
    narrowing.end = end;
    narrowing.count += span->pages;
}

void marker_bound_search(struct marker *marker) {
    size_t first = narrowing.active ? min_size(narrowing.first, narrowing.end) : 0;
    size_t length = (narrowing.active ? narrowing.end : heap.size >> HEAP_PAGE_SHIFT) - first;
    marker->search.low = page_start(first);
    marker->search.extent = length << HEAP_PAGE_SHIFT;
    marker->search.narrowed = narrowing.active;
    marker->search.pages =
        narrowing.active && 2 * narrowing.count < length ? narrowing.pages.items : NULL;
}

void marker_narrow(struct marker *marker) {
    marker_start_narrowing();
    FOR_EACH_SPAN(span) {
        if (bitmap_find(span_unreached(span), 0, span->slots, true) < span->slots)
            marker_search_span(span);
    }
    marker_bound_search(marker);
}

void marker_expect_misses(struct marker *marker) {
    marker->search.mostly_misses = true;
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
    marker->has_rescanned = true;
    FOR_EACH_SPAN(span) {
        for (size_t slot = 0; slot < span->slots; slot++) {
            struct block block = span_block(span, slot);
            if (bitmap_test(span->allocated, slot) && !block_is_unreached(&block)) {
                mark_contents(marker, &block);
                drain_alone(marker, false);
            }
        }
    }
}

bool marker_drain(struct marker *marker) {
    if (!marker->diverted && has_work(marker))
        crew_drain(marker, (struct chores){0});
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
    mark_range_now(root->context, start, end, root_is_threads(root));
}

void mark_roots(struct marker *marker, unsigned scope) {
    roots_visit(scope, mark_root, marker);
    marker->scanned_bytes += roots_maps()->list.count * MAPPING_COST;
}

void marker_divert(struct marker *marker, range_visitor *scan) {
    marker->diverted = scan;
}

size_t marker_scanned_bytes(const struct marker *marker) {
    return marker->scanned_bytes;
}
