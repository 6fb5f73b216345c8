/* The calls that steer the collector and ask about it. */
#include <string.h>
#include <time.h>

#include "cgc.h"
#include "collect/cycle.h"
#include "collect/runtime.h"
#include "collect/totals.h"
#include "heap/arena.h"
#include "heap/page_runs.h"
#include "world/added_roots.h"

EXPORT void cgc_collect_malloc(void) {
    runtime_start();
    cycle_run(POOL_MALLOC, false);
}

EXPORT int cgc_collect_until(const struct timespec *deadline) {
    GC_init();
    uint64_t deadline_ns = ns_from_timespec(*deadline);
    while (monotonic_ns() < deadline_ns)
        if (!cycle_run_until(deadline_ns))
            return 0;
    return LOAD_RELAXED(heap.cycle_is_open);
}

EXPORT void GC_add_roots(void *start, void *end) {
    runtime_start();
    lock_acquire(&cycle_lock);
    added_roots_add((uintptr_t)start, (uintptr_t)end);
    lock_release(&cycle_lock);
}

EXPORT void GC_remove_roots(void *start, void *end) {
    lock_acquire(&cycle_lock);
    added_roots_remove((uintptr_t)start, (uintptr_t)end);
    lock_release(&cycle_lock);
}

static size_t used_bytes(void) {
    return pool_bytes(POOL_COLLECTED) + pool_bytes(POOL_MALLOC) + pool_bytes(POOL_UNCOLLECTABLE);
}

EXPORT void cgc_get_stats(struct cgc_stats *stats, size_t size) {
    struct cgc_stats now = {
        .collections = LOAD_RELAXED(totals.collections),
        .minor_collections = LOAD_RELAXED(totals.minor_collections),
        .heap_bytes = page_runs_held_bytes(),
        .used_bytes = used_bytes(),
        .live_bytes = LOAD_RELAXED(totals.live_bytes),
        .pause_total_ns = LOAD_RELAXED(totals.pause_total_ns),
        .pause_longest_ns = LOAD_RELAXED(totals.pause_longest_ns),
        .moved_bytes = LOAD_RELAXED(totals.moved_bytes),
        .pauses = LOAD_RELAXED(totals.pauses),
        .pause_median_ns = totals_pause_ns(500),
        .pause_p90_ns = totals_pause_ns(900),
        .pause_p99_ns = totals_pause_ns(990),
    };
    for (enum pool pool = 0; pool < POOL_COUNT; pool++) {
        now.allocated_bytes += totals_allocated(pool);
        now.freed_bytes += LOAD_RELAXED(totals.freed[pool]);
        now.reclaimed_bytes += LOAD_RELAXED(totals.reclaimed[pool]);
    }
    memset(stats, 0, size);
    memcpy(stats, &now, min_size(size, sizeof now));
}

EXPORT unsigned long GC_get_gc_no(void) {
    return LOAD_RELAXED(totals.collections);
}

EXPORT size_t GC_get_total_bytes(void) {
    return totals_allocated(POOL_COLLECTED) + totals_allocated(POOL_UNCOLLECTABLE);
}

EXPORT size_t GC_get_bytes_since_gc(void) {
    size_t total = GC_get_total_bytes();
    return saturating_subtract(total, LOAD_RELAXED(totals.allocated_at_last_cycle));
}

EXPORT void GC_dump(void) {
    runtime_start();
    totals_print_heap();
}
