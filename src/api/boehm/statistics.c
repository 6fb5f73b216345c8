/* Statistics in Boehm's terms. Callbacks ask for them under the lock, so none takes it. */
#include "api/boehm/statistics.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "api/boehm/layer.h"
#include "collect/totals.h"
#include "heap/page_runs.h"

EXPORT GC_word GC_gc_no;

static struct {
    size_t reclaimed_before_cycle, freed_before_cycle;
    bool timing;
    uint64_t timed_ns;
    int log_descriptor;
} statistics = {.log_descriptor = -1};

static size_t freed_bytes(void) {
    return LOAD_RELAXED(totals.freed[POOL_COLLECTED]) +
           LOAD_RELAXED(totals.freed[POOL_UNCOLLECTABLE]);
}

static size_t last_reclaimed_bytes(void) {
    return LOAD_RELAXED(totals.reclaimed[POOL_COLLECTED]) - statistics.reclaimed_before_cycle;
}

void statistics_start_cycle(void) {
    statistics.reclaimed_before_cycle = totals.reclaimed[POOL_COLLECTED];
    statistics.freed_before_cycle = freed_bytes();
}

static void log_cycle(unsigned long duration_us) {
    char line[160];
    int length = snprintf(line, sizeof line,
                          "cgc: cycle %lu: %lu us, %zu KiB live, %zu KiB reclaimed, heap %zu KiB\n",
                          GC_gc_no, duration_us, totals.live_bytes >> 10,
                          last_reclaimed_bytes() >> 10, GC_get_heap_size() >> 10);
    if (statistics.log_descriptor < 0 || write(statistics.log_descriptor, line, (size_t)length) < 0)
        log_print("%s", line);
}

void statistics_end_cycle(uint64_t duration_ns) {
    GC_gc_no = GC_get_gc_no();
    if (statistics.timing)
        statistics.timed_ns += duration_ns;
    if (boehm.logs_cycles)
        log_cycle(duration_ns / NS_PER_US);
}

EXPORT void GC_set_log_fd(int descriptor) {
    statistics.log_descriptor = descriptor;
}

EXPORT void GC_start_performance_measurement(void) {
    statistics.timing = true;
}

EXPORT unsigned long GC_get_full_gc_total_time(void) {
    return statistics.timed_ns / NS_PER_MS;
}

EXPORT size_t GC_get_heap_size(void) {
    return max_size(page_runs_held_bytes(), LOAD_RELAXED(boehm.promised_heap));
}

EXPORT size_t GC_get_free_bytes(void) {
    struct cgc_stats now;
    cgc_get_stats(&now, sizeof now);
    return saturating_subtract(GC_get_heap_size(), now.used_bytes);
}

EXPORT size_t GC_get_obtained_from_os_bytes(void) {
    return max_size(LOAD_RELAXED(heap.size), GC_get_heap_size());
}

EXPORT size_t GC_get_unmapped_bytes(void) {
    return saturating_subtract(LOAD_RELAXED(heap.size), GC_get_heap_size());
}

EXPORT size_t GC_get_memory_use(void) {
    return page_runs_used_bytes();
}

EXPORT size_t GC_get_expl_freed_bytes_since_gc(void) {
    return freed_bytes() - statistics.freed_before_cycle;
}

static void store(GC_word *place, size_t value) {
    if (place)
        *place = value;
}

EXPORT void GC_get_heap_usage_safe(GC_word *heap_size, GC_word *free_bytes, GC_word *unmapped_bytes,
                                   GC_word *bytes_since_gc, GC_word *total_bytes) {
    store(heap_size, GC_get_heap_size());
    store(free_bytes, GC_get_free_bytes());
    store(unmapped_bytes, GC_get_unmapped_bytes());
    store(bytes_since_gc, GC_get_bytes_since_gc());
    store(total_bytes, GC_get_total_bytes());
}

EXPORT size_t GC_get_prof_stats(struct GC_prof_stats_s *stats, size_t size) {
    size_t unmapped = GC_get_unmapped_bytes(), recent = GC_get_bytes_since_gc();
    struct GC_prof_stats_s now = {
        .heapsize_full = GC_get_heap_size() + unmapped,
        .free_bytes_full = GC_get_free_bytes() + unmapped,
        .unmapped_bytes = unmapped,
        .bytes_allocd_since_gc = recent,
        .allocd_bytes_before_gc = GC_get_total_bytes() - recent,
        .non_gc_bytes = GC_non_gc_bytes,
        .gc_no = GC_get_gc_no(),
        .markers_m1 = (GC_word)GC_get_parallel(),
        .bytes_reclaimed_since_gc = last_reclaimed_bytes(),
        .reclaimed_bytes_before_gc = statistics.reclaimed_before_cycle,
        .expl_freed_bytes_since_gc = GC_get_expl_freed_bytes_since_gc(),
        .obtained_from_os_bytes = GC_get_obtained_from_os_bytes(),
    };
    memset(stats, 0xff, size);
    memcpy(stats, &now, min_size(size, sizeof now));
    return min_size(size, sizeof now);
}

SYNONYM(GC_get_prof_stats_unsafe, GC_get_prof_stats);

EXPORT void GC_dump_named(const char *name) {
    if (name)
        log_message("heap dump: %s", name);
    else
        log_message("heap dump after cycle %lu", GC_get_gc_no());
    GC_dump();
}
