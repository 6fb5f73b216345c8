/* The hooks of a cycle in the order that they run, and the calls that start or prevent one. */
#include "api/boehm/cycle_hooks.h"

#include "api/boehm/debug_blocks.h"
#include "api/boehm/disclaim.h"
#include "api/boehm/finalization.h"
#include "api/boehm/roots.h"
#include "api/boehm/statistics.h"
#include "api/boehm/toggle_refs.h"
#include "base/options.h"
#include "collect/gc_cycle.h"
#include "collect/pacer.h"
#include "collect/totals.h"
#include "heap/page_runs.h"
#include "heap/usage.h"
#include "world/world.h"

EXPORT int GC_dont_gc;

static int never_stop(void) {
    return 0;
}

static struct {
    GC_stop_func stop;
    GC_start_callback_proc on_start;
    GC_on_collection_event_proc on_event;
    GC_on_thread_event_proc on_thread_event;
    int automatic_disabled;
    size_t least_between_cycles;
    size_t reported_heap_size;
    struct block_queue deferred; /* reports and disclaim procedures */
} hooks = {.stop = never_stop, .least_between_cycles = 1};

/* Of the cycle that this thread has asked for. */
static __thread GC_stop_func requested_stop;

ACCESSORS(GC_stop_func, stop_func, hooks.stop)
ACCESSORS(GC_start_callback_proc, start_callback, hooks.on_start)
ACCESSORS(GC_on_collection_event_proc, on_collection_event, hooks.on_event)
ACCESSORS(GC_on_thread_event_proc, on_thread_event, hooks.on_thread_event)
ACCESSORS(int, disable_automatic_collection, hooks.automatic_disabled)
ACCESSORS(size_t, min_bytes_allocd, hooks.least_between_cycles)

static void announce(GC_EventType event) {
    GC_on_collection_event_proc callback = GC_get_on_collection_event();
    if (callback)
        callback(event);
}

static void announce_thread(void *event, const struct thread_state *thread) {
    GC_on_thread_event_proc callback = GC_get_on_thread_event();
    if (callback && thread->descriptor != (uintptr_t)pthread_self())
        callback(*(GC_EventType *)event, (void *)thread->descriptor);
}

/* The heap is lent around every callback but a mark procedure: they often print, and so call
   malloc, which may be ours. */
static void announce_while_stopped(GC_EventType event) {
    if (!hooks.on_event && !hooks.on_thread_event)
        return;
    world_lend_heap(true);
    if (event == GC_EVENT_POST_STOP_WORLD)
        world_visit_threads(announce_thread, &(GC_EventType){GC_EVENT_THREAD_SUSPENDED});
    announce(event);
    if (event == GC_EVENT_PRE_START_WORLD)
        world_visit_threads(announce_thread, &(GC_EventType){GC_EVENT_THREAD_UNSUSPENDED});
    world_lend_heap(false);
}

static void announce_heap_size(void) {
    GC_on_heap_resize_proc callback = GC_on_heap_resize;
    if (callback && GC_get_heap_size() != hooks.reported_heap_size)
        callback(hooks.reported_heap_size = GC_get_heap_size());
}

/* A cycle that memory shortage forces is neither automatic nor requested, and is not given up. */
static bool before_cycle(bool automatic) {
    GC_stop_func stop = automatic ? GC_get_stop_func() : requested_stop;
    requested_stop = NULL;
    if ((automatic && hooks.automatic_disabled) || (stop && stop()))
        return false;
    boehm_apply_variables();
    boehm_roots_choose();
    announce_heap_size();
    announce(GC_EVENT_START);
    GC_start_callback_proc on_start = GC_get_start_callback();
    if (on_start)
        on_start();
    toggle_refs_start_cycle();
    statistics_start_cycle();
    return true;
}

static void on_stop(enum stop_event event, struct marker *marker) {
    if (event == WORLD_STOPPING) {
        announce(GC_EVENT_PRE_STOP_WORLD);
    } else if (event == WORLD_STOPPED) {
        announce_while_stopped(GC_EVENT_POST_STOP_WORLD);
        boehm.marker = cycle.interrupted && !cycle.judged ? marker : NULL;
    } else if (event == WORLD_RESUMING) {
        boehm.marker = NULL;
        announce_while_stopped(GC_EVENT_PRE_START_WORLD);
    } else {
        announce(GC_EVENT_POST_START_WORLD);
    }
}

static void before_marking(struct marker *marker) {
    announce_while_stopped(GC_EVENT_MARK_START);
    boehm.marker = marker;
}

static void mark_more_roots(struct marker *marker) {
    toggle_refs_mark_strong(marker);
    block_queue_mark(&hooks.deferred, marker, 0);
    world_lend_heap(true);
    boehm_roots_mark(marker);
    world_lend_heap(false);
}

static void after_marking(struct marker *marker) {
    disclaim_select(marker, &hooks.deferred);
    debug_blocks_inspect(marker, &hooks.deferred);
    toggle_refs_forget_dead();
    announce_while_stopped(GC_EVENT_MARK_END);
    boehm.marker = NULL;
}

static void keep_least_room(void) {
    size_t least = hooks.least_between_cycles;
    pacer_set_floor(
        max_size(boehm.promised_heap, least > 1 ? saturating_add(totals.live_bytes, least) : 0));
}

static void end_cycle(bool completed, uint64_t cost_ns) {
    if (!completed)
        return;
    keep_least_room();
    statistics_end_cycle(cost_ns);
    announce(GC_EVENT_RECLAIM_START);
    announce(GC_EVENT_RECLAIM_END);
    announce(GC_EVENT_END);
    announce_heap_size();
}

static void after_cycle(bool automatic) {
    block_queue_run(&hooks.deferred, 0);
    if (boehm.aborts_on_reports && debug_blocks_reported())
        boehm_abort("leaked or damaged blocks were found");
    if (boehm.dumps_after_cycles)
        GC_dump();
    finalization_after_cycle(automatic);
}

void cycle_hooks_install(void) {
    gc_client.disabled = &GC_dont_gc;
    gc_client.before_cycle = before_cycle;
    gc_client.on_stop = on_stop;
    gc_client.before_marking = before_marking;
    gc_client.mark_more_roots = mark_more_roots;
    gc_client.after_marking = after_marking;
    gc_client.end_cycle = end_cycle;
    gc_client.after_cycle = after_cycle;
    keep_least_room();
}

EXPORT int GC_try_to_collect(GC_stop_func stop) {
    boehm_start();
    requested_stop = stop;
    bool completed = cycle_run(POOL_COLLECTED, false);
    requested_stop = NULL;
    return completed;
}

static void return_free_memory(void) {
    lock_acquire(&page_lock);
    page_runs_trim_to(0);
    lock_release(&page_lock);
}

EXPORT void GC_gcollect(void) {
    GC_try_to_collect(GC_get_stop_func());
    if (GC_get_force_unmap_on_gcollect())
        return_free_memory();
}

EXPORT void GC_gcollect_and_unmap(void) {
    GC_try_to_collect(never_stop);
    return_free_memory();
}

EXPORT int GC_collect_a_little(void) {
    boehm_start();
    if (options.pause_ms)
        return cycle_run_until(UINT64_MAX);
    if (pacer_is_due(POOL_COLLECTED))
        cycle_run(POOL_COLLECTED, true);
    return 0;
}

/* Under the lock, so that a cycle that has already started is over when the call returns. */
static void change_dont_gc(int change) {
    boehm_start();
    lock_acquire(&cycle_lock);
    GC_dont_gc += change;
    lock_release(&cycle_lock);
}

EXPORT void GC_disable(void) {
    change_dont_gc(1);
}

EXPORT void GC_enable(void) {
    change_dont_gc(-1);
}

EXPORT int GC_is_disabled(void) {
    return LOAD_RELAXED(GC_dont_gc) > 0;
}

EXPORT void GC_incr_bytes_allocd(size_t bytes) {
    boehm_start();
    ADD_RELAXED(usage[POOL_COLLECTED].budget, -(ptrdiff_t)bytes);
}

EXPORT void GC_incr_bytes_freed(size_t bytes) {
    boehm_start();
    ADD_RELAXED(usage[POOL_COLLECTED].budget, (ptrdiff_t)bytes);
}
