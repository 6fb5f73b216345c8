/* What cycles of every sort have in common. */
#include "collect/cycle.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/options.h"
#include "collect/gc_cycle.h"
#include "collect/malloc_cycle.h"
#include "collect/pacer.h"
#include "collect/quarantine.h"
#include "collect/totals.h"
#include "mark/crew.h"
#include "world/roots.h"
#include "world/world.h"

struct lock cycle_lock;
uint64_t cycle_started_ns;

const char *cycle_inspect(const struct thread_state *self, enum pool pool,
                          void (*judge)(struct marker *marker, void *argument), void *argument) {
    cycle_started_ns = monotonic_ns();
    const char *failure = world_stop(self);
    if (failure)
        return failure;
    failure = roots_open();
    struct marker *marker = failure ? NULL : marker_begin(pool);
    if (marker) {
        judge(marker, argument);
        marker_end(marker);
    }
    if (!failure && !roots_complete())
        failure = "some memory could not be read";
    else if (!failure && !marker)
        failure = "there is no memory to mark with";
    roots_close();
    world_resume();
    totals_add_pause(monotonic_ns() - cycle_started_ns);
    return failure;
}

struct request {
    enum pool pool;
    bool if_due;
};

NEVER_INLINE void wipe_stack(void) {
    char frames[2048];
    explicit_bzero(frames, sizeof frames);
}

static bool collect(const struct thread_state *self, struct request *request) {
    enum pool pool = request->pool;
    bool protects = pool == POOL_MALLOC && options.mode == MODE_PROTECT;
    const char *failure = cycle_inspect(self, pool,
                                        protects              ? quarantine_judge
                                        : pool == POOL_MALLOC ? malloc_cycle_judge
                                                              : gc_cycle_judge,
                                        request->if_due ? request : NULL);
    if (failure && protects && !totals.skipped_cycles)
        log_message("freed blocks stay in quarantine for now: %s", failure);
    if (failure)
        totals_note_skipped(failure);
    else
        STORE_RELAXED(totals.collections, totals.collections + 1);
    wipe_stack();
    return !failure;
}

static bool collect_if_wanted(const struct thread_state *self, struct request *request) {
    if (request->pool == POOL_MALLOC)
        return (options.mode == MODE_PROTECT || malloc_cycle_wanted()) && collect(self, request);
    if (gc_client.before_cycle && !gc_client.before_cycle(request->if_due))
        return false;
    bool completed = collect(self, request);
    if (gc_client.end_cycle)
        gc_client.end_cycle(completed);
    return completed;
}

static bool run_from(const struct thread_state *self, void *argument) {
    struct request *request = argument;
    enum pool pool = request->pool;
    /* A callback that runs under the lock has called malloc. */
    if (locks_held)
        return false;
    int saved_errno = errno;
    bool completed = false;
    lock_acquire(&cycle_lock);
    if (!request->if_due || pacer_is_due(pool, 0)) {
        bool disabled = gc_client.disabled && LOAD_RELAXED(*gc_client.disabled) > 0;
        completed = !disabled && collect_if_wanted(self, request);
        if (!completed)
            pacer_postpone(pool, disabled);
    }
    lock_release(&cycle_lock);
    if (completed && pool == POOL_COLLECTED)
        crew_hire();
    if (completed && pool == POOL_COLLECTED && gc_client.after_cycle)
        gc_client.after_cycle();
    errno = saved_errno;
    return completed;
}

bool cycle_run(enum pool pool, bool if_due) {
    /* Not on the stack, so that the call is a tail call. */
    static struct request requests[][2] = {
        [POOL_COLLECTED] = {{POOL_COLLECTED, false}, {POOL_COLLECTED, true}},
        [POOL_MALLOC] = {{POOL_MALLOC, false}, {POOL_MALLOC, true}},
    };
    return thread_state_run(run_from, &requests[pool][if_due]);
}
