/* A pool may grow in proportion to the work of collecting it, so that total work stays linear. */
#include "collect/pacer.h"

#include "base/lock.h"
#include "base/options.h"
#include "collect/cycle.h"
#include "collect/phases.h"
#include "collect/totals.h"
#include "heap/arena.h"
#include "heap/page_runs.h"
#include "heap/usage.h"
#include "os/proc.h"
#include "world/world.h"

/* Room, in percent of the work of a cycle. One that holds up many threads may buy more. */
enum { LEAST_PERCENT = 30, MOST_PERCENT = 75, MOST_THREADED_PERCENT = 130 };
enum { DEFAULT_DIVISOR = 3 };
/* What a percent more memory must save, in percent of the time. */
#define MEMORY_PRICE 0.7
/* No program uses memory faster, and before the first cycle nothing else is known. */
#define LEAST_NS_PER_BYTE 0.02
/* Under stress, a cycle may scan this many bytes for each one allocated. */
enum { STRESS_WORK_RATIO = 8 };

enum { MANY_SLICES = 12 };

/* Old garbage, and its finalizers, wait for no more than this many minor cycles. */
enum { MOST_MINORS = 24, MOST_FULLS_OWED = 15 };

#define LEAST_GC_GROWTH MEGABYTES(1)
#define LEAST_MALLOC_GROWTH MEGABYTES(64)
/* Arenas report their counts in steps of about this. */
#define LEAST_GAP KILOBYTES(32)
/* Stopping a thread, and waiting for the first to answer, take as long as scanning this much. */
#define THREAD_COST KILOBYTES(64)
#define STOP_COST KILOBYTES(768)
#define AUDIT_INTERVAL KILOBYTES(256)

static struct {
    size_t divisor, floor;
    ptrdiff_t countdown[POOL_COUNT]; /* to a forced cycle, if interval() is not 0 */
} pacer = {.divisor = DEFAULT_DIVISOR};

/* From one full cycle over GC_* blocks to the next. The heap may reach one limit throughout. */
static struct {
    size_t limit;
    size_t room; /* that its cycles have opened in all */
    size_t first_room;
    uint64_t cost_ns, first_cost_ns;
    double ns_per_work; /* of the full cycle that began it */
    size_t minors;
    size_t penalty, fulls_owed; /* periods to go without minor cycles, after one did not pay */
    bool minor, minor_is_next, requested;
    uint64_t ended_ns;
    double program_ns; /* spent outside cycles lately, in allocating this many bytes: */
    size_t allocated;
    size_t bytes_before, bytes_after, scanned_bytes;
} period;

static size_t interval(enum pool pool) {
    if (pool == POOL_UNCOLLECTABLE || (pool == POOL_MALLOC && options.mode != MODE_COLLECT))
        return 0;
    return options.stress                         ? options.stress
           : pool == POOL_MALLOC && options.audit ? AUDIT_INTERVAL
                                                  : 0;
}

static START_UP void plan(enum pool pool, size_t growth, size_t scanned_bytes) {
    size_t budget = max_size((size_t)LOAD_RELAXED(usage[pool].bytes) + growth, growth);
    if (pool == POOL_COLLECTED)
        budget = max_size(budget, pacer.floor);
    STORE_RELAXED(usage[pool].budget, (ptrdiff_t)budget);
    STORE_RELAXED(pacer.countdown[pool],
                  (ptrdiff_t)max_size(interval(pool), scanned_bytes / STRESS_WORK_RATIO));
}

START_UP void pacer_init(void) {
    plan(POOL_COLLECTED, LEAST_GC_GROWTH, 0);
    plan(POOL_MALLOC, options.mode == MODE_COLLECT ? LEAST_MALLOC_GROWTH : PTRDIFF_MAX / 2, 0);
    plan(POOL_UNCOLLECTABLE, PTRDIFF_MAX / 2, 0);
}

bool pacer_is_due(enum pool pool) {
    bool is_full = usage_over_budget(pool, 0), is_time = LOAD_RELAXED(pacer.countdown[pool]) < 0;
    return pool == POOL_MALLOC && options.mode == MODE_PROTECT ? is_full && is_time
                                                               : is_full || is_time;
}

bool pacer_is_near(void) {
    return 2 * pool_bytes(POOL_COLLECTED) >
           period.bytes_after + (size_t)usage[POOL_COLLECTED].budget;
}

void pacer_hasten(void) {
    STORE_RELAXED(pacer.countdown[POOL_COLLECTED], -1);
}

void pacer_count(enum pool pool, size_t bytes) {
    if (interval(pool))
        ADD_RELAXED(pacer.countdown[pool], -(ptrdiff_t)bytes);
}

void pacer_charge(size_t bytes) {
    ADD_RELAXED(pacer.countdown[POOL_MALLOC], -(ptrdiff_t)bytes);
}

bool pacer_begin_gc(bool automatic, bool may_be_minor) {
    period.minor = automatic && may_be_minor && period.minor_is_next;
    period.requested = !automatic;
    period.bytes_before = pool_bytes(POOL_COLLECTED);
    if (period.ended_ns && period.bytes_before > period.bytes_after) {
        period.program_ns += (double)(monotonic_ns() - period.ended_ns);
        period.allocated += period.bytes_before - period.bytes_after;
    }
    return period.minor;
}

/* What the process holds besides the heap. */
static size_t other_memory(void) {
    static size_t other, periods;
    if (periods++ % 8 == 0) {
        size_t resident = proc_resident_bytes();
        other = saturating_subtract(resident, page_runs_held_bytes());
    }
    return other;
}

/* What the next cycles should cost on average. One slow cycle is taken for an accident, and minor
   cycles for as much of a saving as they were last time. */
static double expected_cost_ns(size_t work, uint64_t cost_ns) {
    double now = (double)cost_ns / (double)max_size(work, 1), before = period.ns_per_work;
    double saving = (double)period.cost_ns * (double)period.first_room /
                    ((double)period.first_cost_ns * (double)period.room + 1);
    period.ns_per_work = now;
    return (before > 0 && before < now ? before : now) * (double)work *
           (saving > 0 && saving < 1 ? saving : 1);
}

/* Room is added while it is worth its price. What a percent more memory saves is the cycles' share
   of the time, divided by the room's share of the process's memory. */
static size_t best_room(size_t live, size_t work, size_t least_work, uint64_t cost_ns) {
    if (options.growth)
        return work / 100 * min_size(options.growth, 100000);
    double ns_per_byte = period.program_ns / (double)max_size(period.allocated, 1);
    ns_per_byte = ns_per_byte > LEAST_NS_PER_BYTE ? ns_per_byte : LEAST_NS_PER_BYTE;
    double cycle_ns = expected_cost_ns(work, cost_ns);
    size_t percent = allocating_threads() > 2 ? MOST_THREADED_PERCENT : MOST_PERCENT;
    size_t other = other_memory(), most = max_size(work, other / 2) / 100 * percent;
    size_t room = max_size(least_work / 100 * LEAST_PERCENT, LEAST_GC_GROWTH);
    while (room < most && cycle_ns * (double)(other + live + room) >
                              MEMORY_PRICE * (double)room * (cycle_ns + ns_per_byte * (double)room))
        room += room / 32;
    return room;
}

/* Memory that the heap needed lately costs nothing at the peak, and a little less room than is best
   costs next to no time. So the limit does not follow every swing of the live data. */
static size_t next_limit(size_t live, size_t growth) {
    size_t best = live + growth, last = period.requested ? 0 : period.limit;
    if (last > best)
        return max_size(best, min_size(last - last / 32, live + 3 * growth));
    return last >= best - growth / 4 ? last : best;
}

static void begin_period(size_t live, size_t reached_bytes, size_t scanned_bytes,
                         uint64_t cost_ns) {
    scanned_bytes += world_others() ? STOP_COST + world_others() * THREAD_COST : 0;
    /* Pointer-free blocks cost less to mark, so they buy less room. */
    size_t work = max_size(scanned_bytes, (scanned_bytes + 3 * reached_bytes) / 4);
    /* Large ones cost next to nothing, so they need not buy any unless the timing agrees. */
    size_t least_work = max_size(scanned_bytes, reached_bytes / 8);
    /* Slices are chosen for their pauses; what they add to the cost is not priced here. */
    uint64_t plain_ns = cycle.interrupted ? cost_ns / 3 : cost_ns;
    size_t growth =
        best_room(live, work, least_work, plain_ns) * DEFAULT_DIVISOR / LOAD_RELAXED(pacer.divisor);
    period.program_ns /= 2;
    period.allocated /= 2;
    size_t allocated = saturating_subtract(period.bytes_before, period.bytes_after);
    /* While most new blocks survive, a minor cycle would free nothing. */
    bool growing = live > period.bytes_after + allocated / 2;
    period.limit = max_size(next_limit(live, max_size(growth, LEAST_GC_GROWTH)), pacer.floor);
    period.cost_ns = period.first_cost_ns = cost_ns;
    period.room = period.first_room = period.limit - live;
    period.minors = 0;
    period.minor_is_next = !growing && period.fulls_owed == 0;
    period.fulls_owed -= period.fulls_owed > 0;
}

/* Each minor cycle leaves less room. They go on while the room that one more would open costs less
   by the byte than the period has so far. */
static void continue_period(size_t used, uint64_t cost_ns) {
    size_t room = saturating_subtract(period.limit, used);
    bool paid = (double)cost_ns * (double)period.room < (double)period.cost_ns * (double)room;
    if (period.minors++ == 0) {
        period.penalty = paid ? 0 : min_size(2 * period.penalty + 1, MOST_FULLS_OWED);
        period.fulls_owed = period.penalty;
    }
    period.cost_ns += cost_ns;
    period.room += room;
    period.minor_is_next = paid && period.minors < MOST_MINORS;
}

void pacer_end_gc(size_t finalized_bytes, size_t scanned_bytes, size_t unjudged_bytes) {
    size_t used = pool_bytes(POOL_COLLECTED), live = saturating_subtract(used, unjudged_bytes);
    if (period.minor)
        continue_period(live, cycle_cost_ns());
    else
        begin_period(live, saturating_subtract(live, finalized_bytes), scanned_bytes,
                     cycle_cost_ns());
    /* Stress must try both sorts, whatever they cost. */
    if (options.stress)
        period.minor_is_next = !period.minor;
    period.bytes_after = live;
    period.scanned_bytes = scanned_bytes;
    STORE_RELAXED(totals.live_bytes, used);
    totals.minor_collections += period.minor;
    page_runs_expect(saturating_subtract(period.limit, live), !period.requested);
}

bool pacer_expects_minor(void) {
    return period.minor_is_next;
}

void pacer_plan_gc(void) {
    period.ended_ns = monotonic_ns();
    STORE_RELAXED(totals.allocated_at_last_cycle,
                  totals_allocated(POOL_COLLECTED) + totals_allocated(POOL_UNCOLLECTABLE));
    /* A cycle of many slices pays for every page that the program writes, so it is put off. */
    size_t limit = period.limit + (cycle.slices >= MANY_SLICES ? period.limit / 6 : 0);
    plan(POOL_COLLECTED, saturating_subtract(limit, pool_bytes(POOL_COLLECTED)),
         period.scanned_bytes);
}

void pacer_plan_slice(enum pool pool, size_t growth) {
    ptrdiff_t budget = LOAD_RELAXED(usage[pool].bytes) + (ptrdiff_t)growth;
    STORE_RELAXED(usage[pool].budget, growth < LEAST_GAP ? PTRDIFF_MIN / 2 : budget);
    STORE_RELAXED(pacer.countdown[pool], (ptrdiff_t)interval(pool));
}

void pacer_plan_malloc(size_t reached_bytes, size_t scanned_bytes) {
    plan(POOL_MALLOC, max_size(reached_bytes, LEAST_MALLOC_GROWTH), scanned_bytes);
}

void pacer_plan_scan(size_t freed, size_t growth, size_t scanned_bytes) {
    ptrdiff_t budget = LOAD_RELAXED(usage[POOL_MALLOC].bytes) + (ptrdiff_t)growth;
    if (options.stress)
        freed = max_size(options.stress, scanned_bytes / STRESS_WORK_RATIO);
    STORE_RELAXED(usage[POOL_MALLOC].budget, options.stress ? 0 : budget);
    STORE_RELAXED(pacer.countdown[POOL_MALLOC], (ptrdiff_t)freed);
}

void pacer_postpone(enum pool pool, bool briefly) {
    size_t least = pool == POOL_MALLOC ? LEAST_MALLOC_GROWTH : LEAST_GC_GROWTH;
    size_t growth = briefly ? least : max_size(pool_bytes(pool) / 2, least);
    plan(pool, growth, briefly ? 0 : growth);
}

void pacer_forget_peak(void) {
    period.limit = 0;
}

void pacer_set_floor(size_t bytes) {
    pacer.floor = min_size(bytes, PTRDIFF_MAX / 2);
    if (!cycle.next && (ptrdiff_t)pacer.floor > usage[POOL_COLLECTED].budget)
        STORE_RELAXED(usage[POOL_COLLECTED].budget, (ptrdiff_t)pacer.floor);
}

void pacer_set_divisor(size_t divisor) {
    STORE_RELAXED(pacer.divisor, max_size(divisor, 1));
}
