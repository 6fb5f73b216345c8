/* The time limit is the length of a pause once the mode is on. */
#include "api/boehm/incremental.h"

#include "api/boehm/layer.h"
#include "base/options.h"
#include "collect/pacer.h"
#include "os/pagemap.h"
#include "os/write_tracker.h"

enum { DEFAULT_PAUSE_MS = 5 };

EXPORT unsigned long GC_time_limit = GC_TIME_UNLIMITED;

static struct {
    bool on, limit_was_set;
    unsigned long limit_ns;
} incremental;

void incremental_apply_time_limit(void) {
    size_t limit = max_size(GC_time_limit, 1);
    if (incremental.on)
        STORE_RELAXED(options.pause_ms, limit == GC_TIME_UNLIMITED ? 0 : limit);
}

void incremental_turn_on(void) {
    if (GC_time_limit == GC_TIME_UNLIMITED && !incremental.limit_was_set)
        GC_time_limit = DEFAULT_PAUSE_MS;
    incremental.on = true;
    incremental_apply_time_limit();
}

EXPORT void GC_enable_incremental(void) {
    boehm_start();
    lock_acquire(&cycle_lock);
    if (!boehm.refuses_incremental)
        incremental_turn_on();
    lock_release(&cycle_lock);
}

EXPORT void GC_start_incremental_collection(void) {
    boehm_start();
    if (LOAD_RELAXED(options.pause_ms)) {
        pacer_hasten();
        cycle_run(POOL_COLLECTED, true);
    }
}

EXPORT int GC_is_incremental_mode(void) {
    boehm_start();
    struct page_reader reader = PAGE_READER_CLOSED;
    lock_acquire(&cycle_lock);
    bool granted = incremental.on && !tracker_prepare(page_reader_pagemap(&reader));
    page_reader_close(&reader);
    lock_release(&cycle_lock);
    return granted;
}

EXPORT void GC_set_time_limit_tv(struct GC_timeval_s limit) {
    GC_time_limit = limit.tv_ms;
    incremental.limit_ns = limit.tv_nsec;
    incremental.limit_was_set = true;
    incremental_apply_time_limit();
}

EXPORT struct GC_timeval_s GC_get_time_limit_tv(void) {
    return (struct GC_timeval_s){GC_time_limit, incremental.limit_ns};
}

EXPORT void GC_set_time_limit(unsigned long milliseconds) {
    GC_set_time_limit_tv((struct GC_timeval_s){milliseconds, incremental.limit_ns});
}

EXPORT unsigned long GC_get_time_limit(void) {
    return GC_time_limit;
}
