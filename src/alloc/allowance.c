/* Keeps the count of what all caches have drawn. */
#include "alloc/allowance.h"

#include "base/options.h"
#include "heap/page_runs.h"

#define MOST_FOR_ONE MEGABYTES(16)
#define MOST_FOR_ALL MEGABYTES(64)
#define LEAST_RECALLING_GROWTH MEGABYTES(1)

/* Trips that come this often take about a tenth of the thread's time. */
enum { BUSY_TRIP_NS = 1500, TIMED_TRIPS = 128 };

static size_t used_by_all;

void allowance_note_trip(struct allowance *allowance) {
    if (++allowance->trips % TIMED_TRIPS)
        return;
    uint64_t now = monotonic_ns();
    allowance->is_busy = now - allowance->timed_at < (uint64_t)TIMED_TRIPS * BUSY_TRIP_NS;
    allowance->timed_at = now;
}

bool allowance_draw(struct allowance *allowance, size_t bytes) {
    /* Under a limit, one thread's cache must not make another's allocation fail. */
    if (!allowance->is_busy || allowance->used + bytes > MOST_FOR_ONE || options.heap_limit ||
        LOAD_RELAXED(used_by_all) + bytes > MOST_FOR_ALL)
        return false;
    if (!allowance->used)
        allowance->heap_bytes = page_runs_held_bytes();
    ADD_RELAXED(used_by_all, bytes);
    allowance->used += bytes;
    return true;
}

void allowance_repay(struct allowance *allowance, size_t bytes) {
    if (bytes)
        ADD_RELAXED(used_by_all, -bytes);
    allowance->used -= bytes;
}

bool allowance_is_recalled(const struct allowance *allowance) {
    size_t before = allowance->heap_bytes;
    return allowance->used && page_runs_held_bytes() > before + before / 8 + LEAST_RECALLING_GROWTH;
}
