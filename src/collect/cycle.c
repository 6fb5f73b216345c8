/* Runs a cycle's phases, in one stop of the world or in several. One cycle is open at a time. */
#include "collect/cycle.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/options.h"
#include "collect/fate.h"
#include "collect/finalizers.h"
#include "collect/gc_cycle.h"
#include "collect/malloc_cycle.h"
#include "collect/pacer.h"
#include "collect/quarantine.h"
#include "collect/slice_pacer.h"
#include "collect/totals.h"
#include "collect/weak_links.h"
#include "heap/arena.h"
#include "mark/crew.h"
#include "os/machine.h"
#include "world/changes.h"
#include "world/roots.h"
#include "world/world.h"

struct lock cycle_lock;
uint64_t cycle_started_ns;

struct request {
    enum pool pool;
    bool if_due;
};

/* A pool's cycles given up since one was completed. After a few, it gets one whole stop. */
enum { MOST_GIVEN_UP = 3 };
static unsigned given_up[POOL_COUNT];

/* Set by cycle_run_until, for the calling thread. */
static __thread uint64_t requested_deadline_ns;

static const char *with_world_stopped(const struct thread_state *self,
                                      const char *(*run)(void *argument), void *argument) {
    cycle_started_ns = monotonic_ns();
    const char *failure = world_stop(self);
    if (failure)
        return failure;
    failure = roots_open();
    if (!failure)
        failure = run(argument);
    if (!failure && !roots_complete())
        failure = "some memory could not be read";
    roots_close();
    world_resume();
    /* Marking fills them with addresses, which would be roots when another thread collects. */
    wipe_vector_registers();
    totals_add_pause(monotonic_ns() - cycle_started_ns);
    return failure;
}

uint64_t cycle_cost_ns(void) {
    return cycle.cost_ns + monotonic_ns() - cycle_started_ns;
}

static void notify(enum stop_event event) {
    if (cycle.pool == POOL_COLLECTED && gc_client.on_stop)
        gc_client.on_stop(event, cycle.marker);
}

/* The deadline of this slice, or 0 for none. */
static uint64_t open_slice(bool finishes) {
    static bool told;
    if (!cycle.sliced)
        return 0;
    uint64_t length = slices_length_ns(), deadline = finishes ? 0 : requested_deadline_ns;
    if (length && !finishes) {
        uint64_t end = (options.stress ? monotonic_ns() : cycle_started_ns) + length;
        deadline = deadline ? min_size(deadline, end) : end;
    }
    const char *refusal = changes_open(roots_reader(), deadline);
    if (refusal && !told)
        log_message("collecting with ordinary pauses: %s", refusal);
    told |= refusal != NULL;
    cycle.seems_long &= !refusal;
    return refusal ? 0 : deadline;
}

static const char *run_phases(void *finishes) {
    if (!cycle.marker && !(cycle.marker = marker_open(cycle.pool)))
        return "there is no memory to mark with";
    cycle.slices++;
    cycle.deadline_ns = open_slice(finishes);
    marker_resume(cycle.marker, cycle.deadline_ns);
    if (cycle.interrupted)
        marker_exempt_cached_slots();
    notify(WORLD_STOPPED);
    while (*cycle.next && (*cycle.next)(cycle.marker) && *++cycle.next &&
           !marker_is_late(cycle.marker))
        continue;
    notify(WORLD_RESUMING);
    changes_close();
    /* What could not be read may point to anything. */
    if (!roots_complete() && !cycle.judged)
        cycle.spoiled = true;
    heap.cycle_is_open = *cycle.next != NULL;
    cycle.cost_ns = cycle_cost_ns();
    return NULL;
}

static void tidy_tables(void) {
    struct address_table *tables[] = {&finalizers.registered, &short_links.table,
                                      &long_links.table};
    finalizers_release_selected();
    for (size_t i = 0; i < LENGTH_OF(tables); i++)
        address_table_unsettle(tables[i]);
}

static void end_cycle(bool completed) {
    if (cycle.marker)
        marker_end(cycle.marker);
    tidy_tables();
    if (!completed && cycle.sliced)
        changes_forget();
    if (completed && cycle.sliced)
        slices_end();
    if (completed)
        STORE_RELAXED(totals.collections, totals.collections + 1);
    given_up[cycle.pool] = completed ? 0 : given_up[cycle.pool] + cycle.interrupted;
    bool has_client = cycle.pool == POOL_COLLECTED && gc_client.end_cycle;
    uint64_t cost_ns = cycle.cost_ns;
    STORE_RELAXED(heap.cycle_is_open, false);
    cycle = (struct cycle){0};
    if (has_client)
        gc_client.end_cycle(completed, cost_ns);
}

enum outcome { FAILED, OPEN, COMPLETED };

static enum outcome run_slice(const struct thread_state *self, bool finishes) {
    notify(WORLD_STOPPING);
    const char *failure = with_world_stopped(self, run_phases, finishes ? &finishes : NULL);
    notify(WORLD_RESUMED);
    if (failure)
        totals_note_skipped(failure);
    if (cycle.spoiled || !cycle.marker || !*cycle.next) {
        bool completed = cycle.marker && !cycle.spoiled;
        end_cycle(completed);
        return completed ? COMPLETED : FAILED;
    }
    cycle.interrupted = true;
    cycle.seems_long = true;
    if (!failure)
        slices_plan_next();
    return failure ? FAILED : OPEN;
}

/* Blocks that a cycle has found dead may point to others that it has swept, so it must go on. */
void cycle_give_up(void) {
    if (cycle.next && !cycle.judged)
        end_cycle(false);
}

static bool close_open_cycle(const struct thread_state *self) {
    cycle_give_up();
    if (cycle.next)
        run_slice(self, true);
    return !cycle.next;
}

struct inspection {
    enum pool pool;
    void (*judge)(struct marker *marker, void *argument);
    void *argument;
};

static const char *inspect(void *argument) {
    const struct inspection *inspection = argument;
    struct marker *marker = marker_begin(inspection->pool);
    if (!marker)
        return "there is no memory to mark with";
    inspection->judge(marker, inspection->argument);
    marker_end(marker);
    tidy_tables();
    return NULL;
}

const char *cycle_inspect(const struct thread_state *self, enum pool pool,
                          void (*judge)(struct marker *marker, void *argument), void *argument) {
    if (!close_open_cycle(self))
        return totals.why_skipped;
    return with_world_stopped(self, inspect, &(struct inspection){pool, judge, argument});
}

NEVER_INLINE void wipe_stack(void) {
    char frames[2048];
    explicit_bzero(frames, sizeof frames);
}

static enum outcome scan_quarantine(const struct thread_state *self) {
    const char *failure = cycle_inspect(self, POOL_MALLOC, quarantine_judge, NULL);
    if (failure && !totals.skipped_cycles)
        log_message("freed blocks stay in quarantine for now: %s", failure);
    if (failure)
        totals_note_skipped(failure);
    else
        STORE_RELAXED(totals.collections, totals.collections + 1);
    return failure ? FAILED : COMPLETED;
}

static enum outcome start_cycle(const struct thread_state *self, const struct request *request) {
    bool collects = request->pool == POOL_COLLECTED;
    if (!collects && options.mode == MODE_PROTECT)
        return scan_quarantine(self);
    if ((!collects && !malloc_cycle_wanted()) || !close_open_cycle(self) ||
        (collects && gc_client.before_cycle && !gc_client.before_cycle(request->if_due)))
        return FAILED;
    cycle = (struct cycle){.next = collects ? gc_cycle_phases : malloc_cycle_phases,
                           .pool = request->pool,
                           .automatic = request->if_due,
                           .sliced = request->if_due && given_up[request->pool] < MOST_GIVEN_UP &&
                                     (options.pause_ms || requested_deadline_ns)};
    cycle.seems_long = cycle.sliced && slices_begin();
    return run_slice(self, false);
}

/* A pool that falls due while the other's cycle is open helps that one along, and waits. */
static enum outcome advance(const struct thread_state *self, const struct request *request) {
    if (!cycle.next || !request->if_due ||
        (request->pool == POOL_MALLOC && options.mode == MODE_PROTECT))
        return start_cycle(self, request);
    if (cycle.pool != request->pool)
        pacer_plan_slice(request->pool, max_size(pool_bytes(request->pool) / 256, MEGABYTES(1)));
    return run_slice(self, false);
}

static bool run_from(const struct thread_state *self, void *argument) {
    const struct request *request = argument;
    /* A callback that runs under the lock has called malloc. */
    if (locks_held)
        return false;
    int saved_errno = errno;
    enum outcome outcome = OPEN;
    lock_acquire(&cycle_lock);
    enum pool pool = cycle.next && request->if_due ? cycle.pool : request->pool;
    if (!request->if_due || pacer_is_due(request->pool) ||
        (requested_deadline_ns && (cycle.next || pacer_is_near()))) {
        bool disabled = gc_client.disabled && LOAD_RELAXED(*gc_client.disabled) > 0;
        outcome = disabled ? FAILED : advance(self, request);
        if (outcome == FAILED)
            pacer_postpone(request->pool, disabled);
        wipe_stack();
    }
    requested_deadline_ns = 0;
    lock_release(&cycle_lock);
    if (outcome == COMPLETED && pool == POOL_COLLECTED)
        crew_hire();
    if (outcome == COMPLETED && pool == POOL_COLLECTED && gc_client.after_cycle)
        gc_client.after_cycle(request->if_due);
    errno = saved_errno;
    return outcome == COMPLETED;
}

bool cycle_run(enum pool pool, bool if_due) {
    /* Not on the stack, so that the call is a tail call. */
    static struct request requests[][2] = {
        [POOL_COLLECTED] = {{POOL_COLLECTED, false}, {POOL_COLLECTED, true}},
        [POOL_MALLOC] = {{POOL_MALLOC, false}, {POOL_MALLOC, true}},
    };
    return thread_state_run(run_from, &requests[pool][if_due]);
}

bool cycle_run_until(uint64_t deadline_ns) {
    size_t stops = LOAD_RELAXED(totals.pauses);
    requested_deadline_ns = deadline_ns;
    cycle_run(POOL_COLLECTED, true);
    requested_deadline_ns = 0;
    return LOAD_RELAXED(heap.cycle_is_open) && LOAD_RELAXED(totals.pauses) != stops;
}

void cycle_keep(const void *address) {
    if (cycle.marker && !cycle.judged)
        keep_block(cycle.marker, address);
}
