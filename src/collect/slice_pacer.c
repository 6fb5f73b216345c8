/* A cycle has a runway: bytes that may be allocated while it is open. Each gap between slices gets
   the same share of what is left, so a cycle that needs more slices than expected still fits. */
#include "collect/slice_pacer.h"

#include "base/options.h"
#include "collect/pacer.h"
#include "collect/phases.h"
#include "collect/totals.h"
#include "heap/arena.h"
#include "heap/usage.h"

/* The rest of a pause is for resuming threads, and for what cannot be cut short. */
enum { WORKING_PERCENT = 80, STRESS_SLICE_NS = 150000 };
/* After this many passes the program is writing faster than one slice can follow. */
enum { PATIENT_PASSES = 6, MOST_DOUBLINGS = 24 };

#define LEAST_RUNWAY MEGABYTES(1)

static struct {
    size_t runway, expected_slices;
    size_t head_start; /* room that was left, if idle time began the cycle early */
    size_t bytes_at_start, reclaimed_at_start;
    struct {
        uint64_t cost_ns;
        size_t bytes;
        bool tracked;
    } last[POOL_COUNT];
} slices;

static uint64_t usual_length_ns(void) {
    return options.stress ? STRESS_SLICE_NS
                          : min_size(options.pause_ms, UINT32_MAX) * 10000 * WORKING_PERCENT;
}

bool slices_begin(void) {
    size_t bytes = pool_bytes(cycle.pool);
    double growth = (double)bytes / (double)max_size(slices.last[cycle.pool].bytes, LEAST_RUNWAY);
    /* With no cycle to go by, a byte takes about a nanosecond. */
    double cost_ns = slices.last[cycle.pool].cost_ns
                         ? (double)slices.last[cycle.pool].cost_ns * growth
                         : (double)bytes;
    double needed = usual_length_ns() ? cost_ns / (double)usual_length_ns() : 0;
    slices.expected_slices = 2 + (size_t)needed;
    slices.runway = max_size(bytes / 8, LEAST_RUNWAY);
    ptrdiff_t room = LOAD_RELAXED(usage[cycle.pool].budget) - (ptrdiff_t)bytes;
    slices.head_start = room > 0 && !options.stress ? (size_t)room : 0;
    slices.bytes_at_start = bytes;
    slices.reclaimed_at_start = totals.reclaimed[cycle.pool];
    /* Tracking about doubles the cost of a short cycle. */
    return needed > (slices.last[cycle.pool].tracked ? 2.5 : 1.25);
}

size_t slices_allocated_bytes(void) {
    size_t now = pool_bytes(cycle.pool) + totals.reclaimed[cycle.pool] - slices.reclaimed_at_start;
    return saturating_subtract(now, slices.bytes_at_start);
}

static size_t runway_used(void) {
    return saturating_subtract(slices_allocated_bytes(), slices.head_start);
}

uint64_t slices_length_ns(void) {
    if (cycle.interrupted && !options.stress && runway_used() > 4 * slices.runway)
        return 0;
    /* Finishing in one slice saves all the tracking. */
    if (!cycle.seems_long)
        return usual_length_ns() * 100 / WORKING_PERCENT;
    size_t patience = options.stress ? 1 : PATIENT_PASSES;
    size_t excess = cycle.judged ? 0 : saturating_subtract(cycle.passes, patience);
    return usual_length_ns() * (2 + excess % 2) / 2 << min_size(excess / 2, MOST_DOUBLINGS);
}

void slices_plan_next(void) {
    size_t left = saturating_subtract(slices.runway, runway_used());
    size_t early = saturating_subtract(slices.head_start, slices_allocated_bytes());
    /* The less the program runs between slices, the less it writes. */
    size_t haste = cycle.judged ? 0 : min_size(2 * cycle.passes, 62);
    pacer_plan_slice(cycle.pool, early + (left / slices.expected_slices >> haste));
}

void slices_end(void) {
    slices.last[cycle.pool].cost_ns = cycle.cost_ns;
    slices.last[cycle.pool].tracked = cycle.interrupted;
    slices.last[cycle.pool].bytes = slices.bytes_at_start;
}
