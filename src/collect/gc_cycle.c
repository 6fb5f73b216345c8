/* The phases of a cycle over GC_* blocks. */
#include "collect/gc_cycle.h"

#include "collect/generations.h"
#include "collect/pacer.h"
#include "collect/sweep.h"
#include "heap/arena.h"
#include "world/roots.h"

struct gc_client gc_client = {.root_scope = ROOTS_ORDINARY};

static void call(void (*hook)(struct marker *), struct marker *marker) {
    if (hook)
        hook(marker);
}

void gc_cycle_judge(struct marker *marker, void *automatic) {
    bool minor = pacer_begin_gc(automatic, !LOAD_RELAXED(gc_client.forbids_minor_cycles));
    generations_begin(minor);
    call(gc_client.before_marking, marker);
    mark_pool(marker, POOL_UNCOLLECTABLE);
    if (gc_client.root_scope & ROOTS_MAPPINGS)
        mark_pool(marker, POOL_MALLOC);
    if (minor)
        generations_scan_old(marker);
    if (gc_client.visit_root)
        roots_visit(gc_client.root_scope, gc_client.visit_root, marker);
    else
        mark_roots(marker, gc_client.root_scope);
    call(gc_client.mark_more_roots, marker);
    marker_drain(marker);
    /* What could not be read may point to anything. */
    if (!roots_complete())
        mark_pool(marker, POOL_COLLECTED);
    /* What is marked from here on is kept only for its finalizer, and buys no room. */
    size_t scanned_bytes = marker_scanned_bytes(marker);
    size_t live_bytes = pool_bytes(POOL_COLLECTED) - unreached_bytes(POOL_COLLECTED);
    call(gc_client.after_marking, marker);
    marker_drain(marker);
    if (!roots_complete())
        return;
    if (gc_client.move_objects)
        gc_client.move_objects(marker, automatic, minor);
    sweep(POOL_COLLECTED);
    pacer_plan_gc(live_bytes, scanned_bytes);
}
