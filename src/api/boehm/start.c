/* Start-up: the first GC_* call that needs the collector reads the GC_* environment, and what the
   program has put in the exported variables by then. */
#include <stdlib.h>

#include "api/boehm/cycle_hooks.h"
#include "api/boehm/incremental.h"
#include "api/boehm/layer.h"
#include "base/options.h"
#include "collect/pacer.h"
#include "collect/runtime.h"
#include "heap/page_runs.h"
#include "os/zone.h"

extern void *__libc_stack_end;

struct boehm_state boehm;

EXPORT int GC_all_interior_pointers = 1;
EXPORT GC_word GC_free_space_divisor = 3;
EXPORT void *GC_least_plausible_heap_addr;
EXPORT void *GC_greatest_plausible_heap_addr;

static size_t heap_limit;
static int pages_executable;

void boehm_apply_variables(void) {
    if (boehm.forces_interior_pointers)
        GC_all_interior_pointers = 1;
    pointer_rules.only_displacements = !GC_all_interior_pointers;
    pacer_set_divisor(GC_free_space_divisor);
    incremental_apply_time_limit();
}

static bool is_set(const char *variable) {
    return secure_getenv(variable) != NULL;
}

/* 0 if the variable is not set, or not valid. */
static size_t value_of(const char *variable, enum option_type type) {
    const char *text = secure_getenv(variable);
    size_t value = 0;
    const char *valid = text && *text ? option_parse(type, text, &value) : NULL;
    if (valid)
        log_message("ignoring %s=%.80s: expected %s", variable, text, valid);
    return valid ? 0 : value;
}

static void limit_heap(size_t bytes) {
    heap_limit = bytes;
    page_runs_set_limit(bytes);
}

/* No memory is taken: the heap is said to be that large, and no cycle is due until it is. */
static bool promise_heap(size_t bytes) {
    if (bytes > (heap_limit
                     ? heap_limit
                     : (size_t)((char *)GC_greatest_plausible_heap_addr - (char *)heap.start)))
        return false;
    STORE_RELAXED(boehm.promised_heap, bytes);
    pacer_set_floor(bytes);
    return true;
}

static void read_environment(void) {
    if (!options.log && is_set("GC_LOG_FILE"))
        log_set_file(secure_getenv("GC_LOG_FILE"));
    boehm.logs_cycles = is_set("GC_PRINT_STATS") || is_set("GC_PRINT_VERBOSE_STATS");
    boehm.dumps_after_cycles = is_set("GC_DUMP_REGULARLY");
    boehm.aborts_on_reports = is_set("GC_ABORT_ON_LEAK");
    boehm.forces_interior_pointers = is_set("GC_ALL_INTERIOR_POINTERS");
    GC_dont_gc += is_set("GC_DONT_GC");
    GC_find_leak |= is_set("GC_FIND_LEAK");
    if (value_of("GC_FORCE_UNMAP_ON_GCOLLECT", OPTION_FLAG))
        GC_set_force_unmap_on_gcollect(1);
    size_t value = value_of("GC_PAUSE_TIME_TARGET", OPTION_NUMBER);
    if (value || options.pause_ms)
        GC_time_limit = options.pause_ms ? options.pause_ms : value;
    boehm.refuses_incremental = is_set("GC_DISABLE_INCREMENTAL");
    if (options.pause_ms || (is_set("GC_ENABLE_INCREMENTAL") && !boehm.refuses_incremental))
        incremental_turn_on();
    if ((value = value_of("GC_FREE_SPACE_DIVISOR", OPTION_NUMBER)))
        GC_free_space_divisor = value;
    if ((value = value_of("GC_MARKERS", OPTION_NUMBER)) ||
        (value = value_of("GC_NPROCS", OPTION_NUMBER)))
        options.markers = value;
    if ((value = value_of("GC_MAXIMUM_HEAP_SIZE", OPTION_SIZE)))
        limit_heap(value);
    if ((value = value_of("GC_INITIAL_HEAP_SIZE", OPTION_SIZE)))
        promise_heap(heap_limit ? min_size(value, heap_limit) : value);
}

void boehm_start_slowly(void) {
    runtime_start();
    lock_acquire(&cycle_lock);
    if (!boehm.started) {
        GC_least_plausible_heap_addr = region_start(REGION_HEAP);
        GC_greatest_plausible_heap_addr = region_start(REGION_HEAP + 1);
        if (!GC_stackbottom)
            GC_stackbottom = __libc_stack_end;
        if (!heap_limit)
            heap_limit = options.heap_limit;
        read_environment();
        boehm_apply_variables();
        cycle_hooks_install();
        STORE_RELEASE(boehm.started, true);
    }
    lock_release(&cycle_lock);
}

__attribute__((destructor)) static void find_leaks_at_exit(void) {
    if (boehm.started && GC_find_leak && !locks_held)
        GC_gcollect();
}

EXPORT void GC_init(void) {
    boehm_start();
}

EXPORT int GC_is_init_called(void) {
    return LOAD_ACQUIRE(boehm.started);
}

EXPORT void GC_deinit(void) {
    GC_disable();
}

EXPORT void GC_set_all_interior_pointers(int enabled) {
    lock_acquire(&cycle_lock);
    GC_all_interior_pointers = enabled != 0;
    boehm_apply_variables();
    lock_release(&cycle_lock);
}

EXPORT int GC_get_all_interior_pointers(void) {
    return GC_all_interior_pointers;
}

ACCESSORS(GC_word, free_space_divisor, GC_free_space_divisor)

EXPORT void GC_set_markers_count(unsigned count) {
    runtime_start();
    if (!options.markers)
        options.markers = count;
}

EXPORT void GC_set_max_heap_size(GC_word bytes) {
    runtime_start();
    limit_heap(bytes);
}

EXPORT int GC_expand_hp(size_t bytes) {
    boehm_start();
    lock_acquire(&cycle_lock);
    bool expanded = promise_heap(saturating_add(GC_get_heap_size(), bytes));
    lock_release(&cycle_lock);
    return expanded;
}

EXPORT void GC_set_pages_executable(int executable) {
    runtime_start();
    lock_acquire(&page_lock);
    if (region_set_executable(REGION_HEAP, executable))
        pages_executable = executable != 0;
    lock_release(&page_lock);
}

EXPORT int GC_get_pages_executable(void) {
    return pages_executable;
}
