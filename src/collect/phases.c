/* Marking in slices needs no write barrier. A block that is made during the cycle counts as marked.
   The program can then hide a block from the marker only by storing its address in a root or in a
   marked block, and the kernel tells which pages those stores went to. */
#include "collect/phases.h"

#include "collect/stable_pages.h"
#include "world/changes.h"
#include "world/roots.h"

enum { SPANS_BETWEEN_DEADLINE_CHECKS = 32, PAGES_AHEAD = 16 };

struct cycle cycle;

void cycle_drop_deadline(struct marker *marker) {
    marker_set_deadline(marker, cycle.deadline_ns = 0);
    changes_drop_deadline();
}

void cycle_skip_the_rest(void) {
    while (cycle.next[1])
        cycle.next++;
}

bool walk_spans(struct marker *marker, span_visitor *visit) {
    size_t visited = 0;
    for (struct span *span; (span = heap_span_from(cycle.next_page));) {
        if (++visited % SPANS_BETWEEN_DEADLINE_CHECKS == 0 && marker_is_late(marker))
            return false;
        cycle.next_page = span_page(span) + span->pages;
        span_prefetch_entries(cycle.next_page + PAGES_AHEAD);
        visit(marker, span);
    }
    cycle.next_page = 0;
    return true;
}

bool take_snapshot(struct marker *marker, span_visitor *make_unreached) {
    if (!walk_spans(marker, make_unreached))
        return false;
    marker_exempt_cached_slots();
    marker_bound_search(marker);
    return true;
}

bool start_tracking(struct marker *marker) {
    (void)marker;
    if (!cycle.seems_long)
        return true;
    changes_track();
    changes_start_pass();
    changes_visit_heap(roots_maps(),
                       &(struct change_visitor){.visit = stable_pages_forget, .is_quick = true});
    return changes_end_pass();
}

bool stop_tracking(struct marker *marker) {
    (void)marker;
    return changes_release(roots_maps(),
                           cycle.pool == POOL_COLLECTED ? page_stays_protected : NULL);
}

static void rescan_span(struct marker *marker, const struct span *span, struct range written) {
    uintptr_t start = span_start(span);
    size_t end = (max_size(written.start, start) - start) / span->slot_size, first;
    size_t limit = min_size((written.end - 1 - start) / span->slot_size + 1, span->slots);
    slot_bits marked;
    for (size_t word = end / 64; word * 64 < limit; word++)
        marked[word] = span_reached(span, word);
    while ((first = bitmap_find(marked, end, limit, true)) < limit) {
        end = bitmap_find(marked, first, limit, false);
        mark_part_of_run(
            marker, (struct range){start + first * span->slot_size, start + end * span->slot_size},
            written);
    }
}

static void rescan_written(void *context, uintptr_t start, uintptr_t end) {
    const struct tracing *tracing = context;
    stable_pages_note_written(start, end);
    for (uintptr_t at = start; at < end;) {
        const struct span *span = span_at(at);
        if (span->pages && tracing->holds_references(span))
            rescan_span(cycle.marker, span, (struct range){start, end});
        at = span->pages ? page_start(span_page(span) + span->pages)
                         : align_down(at, HEAP_PAGE_SIZE) + HEAP_PAGE_SIZE;
    }
}

static void drain(void *unused) {
    (void)unused;
    marker_drain(cycle.marker);
}

bool trace_once(struct marker *marker, void (*mark_roots)(struct marker *marker)) {
    changes_start_pass();
    mark_roots(marker);
    return changes_end_pass();
}

bool catch_up(struct marker *marker, const struct tracing *tracing) {
    if (cycle.interrupted)
        changes_track();
    while (!cycle.interrupted || tracing->finish(marker)) {
        cycle.passes += cycle.has_passed;
        bool in_one_slice = changes_start_pass();
        if (cycle.interrupted)
            changes_visit_heap(roots_maps(), &(struct change_visitor){rescan_written, drain,
                                                                      (void *)tracing, false});
        if (!changes_are_cut_short())
            tracing->mark_roots(marker);
        cycle.has_passed = changes_end_pass();
        if (!cycle.has_passed || !tracing->finish(marker))
            break;
        if (in_one_slice)
            return true;
    }
    return false;
}
