/* The phases of a cycle over GC_* blocks. */
#include "collect/gc_cycle.h"

#include "collect/finalizers.h"
#include "collect/generations.h"
#include "collect/pacer.h"
#include "collect/slice_pacer.h"
#include "collect/stable_pages.h"
#include "collect/sweep.h"
#include "collect/weak_links.h"
#include "heap/page_runs.h"
#include "mark/crew.h"
#include "mark/stream.h"
#include "world/changes.h"
#include "world/roots.h"

/* Tables with fewer entries in all are walked in the last slice of the marking. */
enum { MANY_ENTRIES = 65536 };

struct gc_client gc_client = {.root_scope = ROOTS_ORDINARY};

static struct {
    bool minor;
    /* Neither scanning a block again nor keeping one for its finalizer buys room. */
    size_t scanned_bytes, finalized_bytes;
    size_t marked_bytes, dead_bytes; /* scanned and unreached, before finalizers were considered */
} gc;

static void call(void (*hook)(struct marker *), struct marker *marker) {
    if (hook)
        hook(marker);
}

static bool is_ignored(const struct span *span) {
    return span->kind == KIND_MALLOC && !(gc_client.root_scope & ROOTS_ORDINARY);
}

static bool holds_references(const struct span *span) {
    return kinds[span->kind].has_pointers && !kinds[span->kind].scans_elsewhere &&
           !is_ignored(span);
}

static bool begin(struct marker *marker) {
    gc.minor = pacer_begin_gc(cycle.automatic, !LOAD_RELAXED(gc_client.forbids_minor_cycles));
    gc.scanned_bytes = 0;
    cycle.seems_long |= cycle.sliced && finalizers.registered.count + short_links.table.count +
                                                long_links.table.count >
                                            MANY_ENTRIES;
    if (!cycle.seems_long) {
        address_table_trim(&finalizers.registered);
        address_table_trim(&short_links.table);
        address_table_trim(&long_links.table);
    }
    if (gc.minor)
        marker_start_narrowing();
    crew_alert(marker, gc.minor);
    stable_pages_find(gc.minor);
    call(gc_client.before_marking, marker);
    return true;
}

static void snapshot(struct marker *marker, struct span *span) {
    (void)marker;
    if (is_ignored(span))
        zero_lines(span_unreached(span), sizeof(slot_bits));
    else
        span_unreach_all(span);
    if (span_pool(span) == POOL_COLLECTED && generations_begin(span, gc.minor) && gc.minor)
        marker_search_span(span);
}

static bool make_blocks_unreached(struct marker *marker) {
    return take_snapshot(marker, snapshot);
}

static bool is_stable(const struct span *span) {
    size_t page = span_page(span), end = page + span->pages;
    while (page < end && page_is_stable(page))
        page++;
    return page == end && !kinds[span->kind].scans_elsewhere;
}

/* For a large block that is old or a root. */
static void mark_unstable_pages(struct marker *marker, const struct span *span) {
    struct range block = {span_start(span), span_start(span) + span->slot_size};
    span_unreached(span)[0] = 0;
    for (size_t page = span_page(span), end = page + span->pages; page < end; page++) {
        size_t first = page;
        while (page < end && !page_is_stable(page))
            page++;
        mark_part_of_run(marker, block, (struct range){page_start(first), page_start(page)});
    }
}

/* Until all root blocks are marked, the marker could come to one through a pointer, and would then
   take its weak slots for strong. */
static void mark_if_root(struct marker *marker, struct span *span) {
    bool is_root = span_pool(span) != POOL_COLLECTED;
    /* These are slow to scan, and must be taken in strides. */
    bool needs_queue = cycle.sliced && (kinds[span->kind].scan || weak_links_have_root_slots());
    if (is_stable(span)) {
        if (is_root)
            zero_lines(span_unreached(span), sizeof(slot_bits));
        return;
    }
    if (gc.minor && stable_pages_pay() && !span->size_class && holds_references(span) &&
        !needs_queue && (is_root || !span_unreached(span)[0]))
        mark_unstable_pages(marker, span);
    else if (is_root)
        mark_slots(marker, span, span->allocated);
    else if (gc.minor)
        generations_scan_old(marker, span);
    if (!weak_links_have_root_slots() && !marker_is_late(marker))
        marker_drain_if_long(marker);
}

static bool mark_root_blocks(struct marker *marker) {
    marker_skip_weak_slots(marker, weak_links_have_root_slots() ? weak_links_hold : NULL);
    bool done = walk_spans(marker, mark_if_root);
    stream_flush(marker);
    return done;
}

static void mark_from_roots(struct marker *marker) {
    marker_skip_weak_slots(marker, weak_links_have_root_slots() ? weak_links_hold : NULL);
    if (gc_client.visit_root)
        roots_visit(gc_client.root_scope, gc_client.visit_root, marker);
    else
        mark_roots(marker, gc_client.root_scope);
    call(gc_client.mark_more_roots, marker);
}

/* No page tells of a change to what a mark procedure reads outside its block. */
static void run_mark_procedures_again(struct marker *marker) {
    uint32_t wanted = 0;
    for (unsigned kind = 0; kind < KIND_LIMIT; kind++)
        wanted |= (uint32_t)kinds[kind].scans_elsewhere << kind;
    for (size_t page = 1; wanted && page < heap.size >> HEAP_PAGE_SHIFT; page++) {
        if (heap.pages[page].first_page != page || !(wanted >> heap.pages[page].kind & 1))
            continue;
        const struct span *span = &heap.spans[page];
        slot_bits marked;
        for (size_t word = 0; word < span_words(span); word++)
            marked[word] = span_reached(span, word);
        mark_slot_contents(marker, span, marked);
    }
}

static void mark_from_everything(struct marker *marker) {
    mark_from_roots(marker);
    if (changes_are_cut_short())
        return;
    finalizers_mark_roots(marker);
    if (cycle.interrupted)
        run_mark_procedures_again(marker);
}

static bool mark_roots_early(struct marker *marker) {
    return !cycle.seems_long || trace_once(marker, mark_from_roots);
}

static bool drain_early(struct marker *marker) {
    if (!cycle.seems_long)
        return true;
    bool drained = marker_drain(marker);
    gc.scanned_bytes = marker_scanned_bytes(marker);
    return drained;
}

/* After this the program cannot come by a dead block, unless it has a long link or the like. */
static bool finish_marking(struct marker *marker) {
    static const struct tracing tracing = {mark_from_everything, marker_drain, holds_references};
    if (!catch_up(marker, &tracing))
        return false;
    if (!roots_complete()) {
        cycle_skip_the_rest();
        return true;
    }
    cycle.traced = true;
    if (LOAD_RELAXED(gc_client.reads_marks))
        cycle_drop_deadline(marker);
    else if (long_links.table.count || gc_client.reaches_dead_blocks)
        marker_set_deadline(marker, 0);
    gc.marked_bytes = marker_scanned_bytes(marker);
    gc.dead_bytes =
        finalizers.registered.count && !cycle.seems_long ? unreached_bytes(POOL_COLLECTED) : 0;
    finalizers.self_blocked = 0;
    weak_links_clear_dead(&short_links, marker);
    return true;
}

static bool conclude(struct marker *marker) {
    marker_set_deadline(marker, 0);
    call(gc_client.after_marking, marker);
    marker_drain(marker);
    weak_links_clear_dead(&long_links, marker);
    finalizers_release_selected();
    gc.finalized_bytes = gc.dead_bytes ? gc.dead_bytes - unreached_bytes(POOL_COLLECTED)
                                       : marker_scanned_bytes(marker) - gc.marked_bytes;
    marker_set_deadline(marker, cycle.deadline_ns);
    cycle.judged = roots_complete();
    if (!cycle.judged)
        cycle_skip_the_rest();
    return true;
}

static bool move_objects(struct marker *marker) {
    marker_skip_weak_slots(marker, NULL);
    if (gc_client.move_objects && !cycle.sliced)
        gc_client.move_objects(marker, cycle.automatic, gc.minor);
    return true;
}

static void sweep_if_collected(struct marker *marker, struct span *span) {
    (void)marker;
    if (span_pool(span) == POOL_COLLECTED)
        sweep_span(span, cycle.automatic && stable_pages_pay());
}

static bool reclaim(struct marker *marker) {
    return walk_spans(marker, sweep_if_collected);
}

static bool plan_room(struct marker *marker) {
    (void)marker;
    pacer_end_gc(gc.finalized_bytes, gc.scanned_bytes ? gc.scanned_bytes : gc.marked_bytes,
                 cycle.interrupted ? slices_allocated_bytes() : 0);
    return true;
}

static bool choose_stable_pages(struct marker *marker) {
    return !pacer_expects_minor() || LOAD_RELAXED(gc_client.forbids_minor_cycles) ||
           stable_pages_choose(marker);
}

static bool return_memory(struct marker *marker) {
    while (page_runs_trim())
        if (marker_is_late(marker))
            return false;
    pacer_plan_gc();
    return true;
}

phase *const gc_cycle_phases[] = {
    begin,
    start_tracking,
    make_blocks_unreached,
    mark_root_blocks,
    mark_roots_early,
    drain_early,
    finalizers_settle,
    weak_links_settle_short,
    weak_links_settle_long,
    finish_marking,
    finalizers_hold_back,
    marker_drain,
    finalizers_select_ordinary,
    finalizers_mark_selected,
    marker_drain,
    finalizers_select_unreachable,
    finalizers_mark_selected,
    marker_drain,
    conclude,
    weak_links_forget_short,
    weak_links_forget_long,
    move_objects,
    reclaim,
    plan_room,
    choose_stable_pages,
    stop_tracking,
    return_memory,
    NULL,
};
