/* Starting and preventing cycles, their callbacks, statistics and settings. */
#include "boehm/watch.h"
#include "support/machine.h"

#include <gc/gc_mark.h>
#include <string.h>
#include <sys/wait.h>

static GC_word cycles_during_churn(size_t bytes) {
    GC_init();
    GC_word before = GC_get_gc_no();
    churn(bytes);
    return GC_get_gc_no() - before;
}

TEST(expanding_the_heap_postpones_collection) {
    GC_init();
    CHECK(GC_expand_hp(64 * MIB));
    CHECK_GE(GC_get_heap_size(), 64 * MIB);
    CHECK_EQ(cycles_during_churn(32 * MIB), 0);
    CHECK_GE(cycles_during_churn(96 * MIB), 1);
}

TEST(expanding_respects_the_limit) {
    GC_init();
    GC_set_max_heap_size(16 * MIB);
    CHECK(!GC_expand_hp(64 * MIB));
}

TEST_WITH(initial_heap_size_postpones_collection, "GC_INITIAL_HEAP_SIZE=64M") {
    CHECK_EQ(cycles_during_churn(32 * MIB), 0);
}

TEST_WITH(maximum_heap_size_fails_allocations, "GC_MAXIMUM_HEAP_SIZE=16m") {
    GC_set_warn_proc(GC_ignore_warn_proc);
    CHECK(GC_malloc(MIB) && !GC_malloc(32 * MIB));
}

TEST_WITH(environment_disables_collection, "GC_DONT_GC=1") {
    CHECK_EQ(cycles_during_churn(32 * MIB), 0);
    CHECK(GC_is_disabled());
}

TEST_WITH(environment_sets_divisor_and_markers, "GC_FREE_SPACE_DIVISOR=7 GC_MARKERS=1") {
    GC_init();
    GC_start_mark_threads();
    CHECK_EQ(GC_get_free_space_divisor(), 7);
    CHECK_EQ(GC_get_parallel(), 0);
}

TEST_WITH(environment_asks_for_a_log, "GC_PRINT_STATS=1") {
    static struct check_outcome outcome;
    check_capture(collect, &outcome);
    CHECK(outcome.status == 0 && strstr(outcome.errors, "heap"));
}

TEST(disabling_nests_and_can_be_written_directly) {
    GC_init();
    GC_dont_gc = 1;
    GC_disable();
    GC_enable();
    CHECK(GC_is_disabled());
    GC_word before = GC_gc_no;
    GC_gcollect();
    CHECK_EQ(cycles_during_churn(32 * MIB), 0);
    GC_enable();
    GC_gcollect();
    CHECK_EQ(GC_gc_no, before + 1);
}

TEST(automatic_collection_can_be_turned_off_alone) {
    GC_init();
    GC_set_disable_automatic_collection(1);
    CHECK(GC_get_disable_automatic_collection());
    CHECK_EQ(cycles_during_churn(32 * MIB), 0);
    check_fates();
}

TEST(a_minimum_spaces_cycles_out) {
    GC_set_min_bytes_allocd(48 * MIB);
    CHECK_EQ(GC_get_min_bytes_allocd(), 48 * MIB);
    CHECK_LE(cycles_during_churn(64 * MIB), 2);
}

TEST(a_larger_divisor_collects_more_often) {
    GC_set_free_space_divisor(40);
    void *live = GC_malloc(32 * MIB);
    collect();
    GC_word often = cycles_during_churn(64 * MIB);
    GC_free_space_divisor = 1;
    CHECK_GE(often, cycles_during_churn(64 * MIB) + 2);
    keep_alive(live);
}

static int always(void) {
    return 1;
}

static int never(void) {
    return 0;
}

TEST(a_stop_function_gives_up_a_cycle) {
    GC_init();
    GC_word before = GC_get_gc_no();
    CHECK_EQ(GC_try_to_collect(always), 0);
    GC_set_stop_func(always);
    CHECK(GC_get_stop_func() == always);
    GC_gcollect();
    CHECK_EQ(GC_get_gc_no(), before);
    CHECK_EQ(GC_try_to_collect(never), 1);
    GC_gcollect_and_unmap();
    CHECK_EQ(GC_get_gc_no(), before + 2);
    while (GC_collect_a_little())
        ;
}

static char events[32];

static void record_event(GC_EventType event) {
    events[strlen(events)] = "SmMrRE(<>)"[event];
}

static void record_start(void) {
    events[strlen(events)] = 's';
    CHECK_GE(GC_get_heap_size(), GC_get_free_bytes());
}

TEST(events_come_in_order) {
    GC_init();
    GC_set_on_collection_event(record_event);
    GC_set_start_callback(record_start);
    CHECK(GC_get_on_collection_event() == record_event && GC_get_start_callback() == record_start);
    GC_gcollect();
    if (strcmp(events, "Ss(<mM>)rRE") != 0)
        FAIL("%s", events);
}

static GC_word reported_size;

static void record_size(GC_word size) {
    reported_size = size;
}

TEST(heap_growth_is_reported) {
    GC_set_on_heap_resize(record_size);
    CHECK(GC_get_on_heap_resize() == record_size);
    void *block = GC_malloc_atomic(40 * MIB);
    GC_gcollect();
    CHECK_GE(reported_size, 40 * MIB);
    keep_alive(block);
}

TEST(statistics_agree_with_each_other) {
    GC_start_performance_measurement();
    churn(8 * MIB);
    collect();
    void *block = GC_malloc(MIB);
    GC_free(GC_malloc(MIB / 8));
    GC_word heap, free_bytes, unmapped, since, total;
    GC_get_heap_usage_safe(&heap, &free_bytes, &unmapped, &since, &total);
    GC_get_heap_usage_safe(NULL, NULL, NULL, NULL, NULL);
    CHECK(heap == GC_get_heap_size() && free_bytes == GC_get_free_bytes());
    CHECK(unmapped == GC_get_unmapped_bytes() && since == GC_get_bytes_since_gc());
    CHECK(total == GC_get_total_bytes() && total >= 9 * MIB && heap >= free_bytes + MIB);
    CHECK_GE(GC_get_expl_freed_bytes_since_gc(), MIB / 8);
    CHECK_GE(GC_get_obtained_from_os_bytes(), heap);
    CHECK_GE(GC_get_memory_use(), MIB);
    CHECK_LE(GC_get_full_gc_total_time(), 1000000);

    struct {
        struct GC_prof_stats_s known;
        GC_word unknown;
    } stats;
    CHECK_EQ(GC_get_prof_stats(&stats.known, sizeof stats), sizeof stats.known);
    CHECK_EQ(stats.unknown, -1);
    CHECK_EQ(stats.known.heapsize_full, heap + unmapped);
    CHECK_EQ(stats.known.allocd_bytes_before_gc + stats.known.bytes_allocd_since_gc, total);
    CHECK_EQ(stats.known.gc_no, GC_get_gc_no());
    CHECK_GE(stats.known.bytes_reclaimed_since_gc + stats.known.reclaimed_bytes_before_gc, 4 * MIB);
    stats.known.free_bytes_full = 1;
    CHECK_EQ(GC_get_prof_stats_unsafe(&stats.known, 8), 8);
    CHECK_EQ(stats.known.free_bytes_full, 1);
    keep_alive(block);
}

#define CHECK_SETTING(name, value) \
    GC_set_##name(value);          \
    CHECK_EQ(GC_get_##name(), value)

TEST(settings_read_back) {
    CHECK_SETTING(dont_expand, 1);
    CHECK_SETTING(dont_precollect, 1);
    CHECK_SETTING(full_freq, 5);
    CHECK_SETTING(max_retries, 3);
    CHECK_SETTING(non_gc_bytes, 1000);
    CHECK_SETTING(allocd_bytes_per_finalizer, 500);
    CHECK_SETTING(rate, 4);
    CHECK_SETTING(max_prior_attempts, 2);
    CHECK_SETTING(manual_vdb_allowed, 1);
    CHECK_SETTING(force_unmap_on_gcollect, 1);
    CHECK_SETTING(java_finalization, 0);
    CHECK_SETTING(time_limit, 20);
    CHECK(GC_dont_expand == 1 && GC_full_freq == 5 && GC_java_finalization == 0);
    GC_set_time_limit_tv((struct GC_timeval_s){7, 900});
    CHECK(GC_time_limit == 7 && GC_get_time_limit_tv().tv_nsec == 900);
    check_fates();
}

static void *volatile holder;

TEST(a_request_for_incremental_collection_loses_nothing) {
    GC_set_manual_vdb_allowed(1);
    GC_enable_incremental();
    GC_start_incremental_collection();
    holder = GC_malloc(GROUP * sizeof(void *));
    FOR_GROUP(i) {
        GC_PTR_STORE_AND_DIRTY((void **)holder + i, block_to_keep());
        churn(64 * KIB);
    }
    check_fates();
}

TEST(pages_can_be_made_executable) {
    GC_set_pages_executable(1);
    GC_init();
    CHECK(GC_get_pages_executable());
    static const unsigned char return_42[] = {CODE_RETURNING_42};
    for (size_t size = 16; size <= 256 * MIB; size *= 64) {
        char *code = (char *)GC_malloc_atomic(size) + size - 8;
        memcpy(code, return_42, sizeof return_42);
        __builtin___clear_cache(code, code + sizeof return_42);
        CHECK_EQ(((int (*)(void))code)(), 42);
    }
}

TEST(abort_on_oom_exits_with_a_message) {
    static struct check_outcome outcome;
    check_capture(GC_abort_on_oom, &outcome);
    CHECK(WEXITSTATUS(outcome.status) == 1 && strstr(outcome.errors, "memory"));
}
