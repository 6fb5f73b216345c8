/* The calls that start, advance and limit a cycle in slices, and what it does to weak links. */
#include "pauses/ballast.h"

#include <cgc/gc/gc.h>
#include <cgc/gc/gc_mark.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Marking this many takes several slices of 1 ms on any machine. */
enum { LINKS = 2000000, MANY = 20000 };

static hidden_pointer far_end;

static void prepare(void) {
    GC_set_time_limit(1);
    require_tracking();
    far_end = add_ballast(GC_malloc, LINKS, BLOCK_SIZE);
    collect();
}

/* A minor cycle may be over in one slice, and a program with a mark procedure gets none. */
static void open_cycle(void) {
    static unsigned procedure;
    if (!procedure)
        procedure = GC_new_proc(NULL);
    size_t cycles = GC_get_gc_no();
    scrub_stack();
    GC_start_incremental_collection();
    CHECK_EQ(GC_get_gc_no(), cycles);
}

static void finish_cycle(void) {
    size_t cycles = GC_get_gc_no();
    do
        scrub_stack();
    while (GC_collect_a_little());
    CHECK_EQ(GC_get_gc_no(), cycles + 1);
}

TEST(collecting_a_little_at_a_time_completes_a_cycle) {
    prepare();
    hidden_pointer twin = new_block(TWIN_SIZE);
    size_t pauses = current_stats().pauses;
    open_cycle();
    finish_cycle();
    CHECK_GE(current_stats().pauses, pauses + 3);
    CHECK(is_allocated(far_end) && !twin_is_kept(twin));
    CHECK_EQ(GC_collect_a_little(), 0);
}

TEST(a_requested_collection_replaces_the_open_cycle) {
    prepare();
    for (int slices = 0; slices < 40; slices += 3) {
        open_cycle();
        for (int i = 0; i < slices && GC_collect_a_little(); i++)
            continue;
        collect();
        CHECK(is_allocated(far_end));
    }
}

static int collect_for_microseconds(long count) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += count * 1000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    return cgc_collect_until(&deadline);
}

TEST(idle_time_takes_the_place_of_pauses_in_allocation) {
    prepare();
    GC_set_time_limit(GC_TIME_UNLIMITED);
    struct cgc_stats before = current_stats();
    CHECK_EQ(collect_for_microseconds(1000000), 0);
    CHECK_EQ(current_stats().pauses, before.pauses);
    hidden_pointer twin = new_block(TWIN_SIZE);
    size_t frames_with_work_left = 0;
    while (GC_get_gc_no() == before.collections) {
        size_t pauses = current_stats().pauses;
        keep_alive(GC_malloc_atomic(16 * KIB));
        CHECK_EQ(current_stats().pauses, pauses);
        scrub_stack();
        frames_with_work_left += collect_for_microseconds(500);
    }
    CHECK_GE(frames_with_work_left, 2);
    CHECK(is_allocated(far_end) && !twin_is_kept(twin));
}

TEST(a_cycle_that_begins_early_leaves_allocation_its_room) {
    prepare();
    open_cycle();
    struct cgc_stats before = current_stats();
    /* The pacer gives at least 30% of the live data. */
    for (size_t bytes = 0; bytes < before.live_bytes / 5; bytes += KIB)
        keep_alive(GC_malloc_atomic(KIB - 1));
    CHECK_EQ(current_stats().pauses, before.pauses);
    finish_cycle();
}

TEST_WITH(allocation_keeps_the_heap_bounded, "CGC_PAUSE_MS=1") {
    prepare();
    struct cgc_stats before = current_stats();
    for (size_t bytes = 0; bytes < 400 * MIB; bytes += KIB)
        keep_alive(GC_malloc(KIB - 1));
    struct cgc_stats after = current_stats();
    CHECK_LE(after.heap_bytes, 3 * before.used_bytes);
    /* A minor cycle may be over in one slice. */
    size_t cycles = after.collections - before.collections;
    size_t full_cycles = cycles - (after.minor_collections - before.minor_collections);
    CHECK_GE(full_cycles, 1);
    CHECK_GE(after.pauses - before.pauses, cycles + full_cycles);
    CHECK(0 < after.pause_median_ns && after.pause_median_ns <= after.pause_p90_ns);
    CHECK(after.pause_p90_ns <= after.pause_p99_ns && after.pause_p99_ns <= after.pause_longest_ns);
}

static void *volatile kept[MANY];
static size_t finalized;

static void count_finalized(void *block, void *data) {
    CHECK(is_filled(block, STAMP, BLOCK_SIZE) && is_filled(data, STAMP, BLOCK_SIZE));
    finalized++;
}

static NOINLINE void watch_blocks(void **links) {
    for (int i = 0; i < MANY; i++) {
        links[i] = reveal(new_block(BLOCK_SIZE));
        kept[i] = i % 2 ? links[i] : NULL;
        CHECK_EQ(GC_general_register_disappearing_link(&links[i], links[i]), GC_SUCCESS);
        GC_register_finalizer(links[i], count_finalized, reveal(new_block(BLOCK_SIZE)), NULL, NULL);
    }
}

static size_t count_cleared(void **links) {
    size_t cleared = 0;
    for (int i = 0; i < MANY; i++) {
        CHECK(!kept[i] || links[i] == kept[i]);
        cleared += !links[i];
    }
    return cleared;
}

/* The links are in malloc memory, which is a root. */
static void **open_cycle_with_links(void) {
    prepare();
    void **links = malloc(MANY * sizeof *links);
    GC_disable();
    watch_blocks(links);
    GC_enable();
    open_cycle();
    return links;
}

TEST(links_and_finalizers_end_with_their_blocks) {
    void **links = open_cycle_with_links();
    finish_cycle();
    CHECK_GE(count_cleared(links), MANY / 2 - 10);
    CHECK_EQ(GC_unregister_disappearing_link(&links[MANY / 2]), 0);
    /* Allocation runs those that there was no time for. */
    while (GC_should_invoke_finalizers())
        keep_alive(GC_malloc(KIB));
    CHECK_EQ(finalized, count_cleared(links));
    memset((void *)kept, 0, sizeof kept);
    collect();
    CHECK_GE(finalized, MANY - 10);
}

TEST(a_link_that_is_read_or_unregistered_during_the_cycle_keeps_its_block) {
    void **links = open_cycle_with_links();
    int used = 0;
    for (; GC_collect_a_little() && links[MANY - 2] && used < MANY / 2; used += 4) {
        kept[used] = links[used];
        CHECK(GC_unregister_disappearing_link(&links[used + 2]));
    }
    CHECK_GE(used, 4);
    while (GC_collect_a_little())
        continue;
    GC_invoke_finalizers();
    CHECK_GE(count_cleared(links), (MANY - used) / 2 - 10);
    CHECK_EQ(finalized, count_cleared(links));
}

static void resurrect_contents(void *block, void *slot) {
    *(void **)slot = *(void **)block;
    *(void **)block = NULL;
}

static NOINLINE void drop_finalizable_holders(void) {
    for (int i = 0; i < 10 * MANY; i++) {
        void **holder = GC_malloc(sizeof *holder);
        *holder = reveal(new_block(BLOCK_SIZE));
        GC_register_finalizer_no_order(holder, resurrect_contents, (void *)&kept[i % MANY], NULL,
                                       NULL);
    }
}

TEST(a_finalizer_that_runs_between_slices_finds_its_block_traced) {
    prepare();
    GC_disable();
    drop_finalizable_holders();
    GC_enable();
    size_t reclaimed = current_stats().reclaimed_bytes;
    hidden_pointer twin = new_block(TWIN_SIZE);
    open_cycle();
    while (GC_collect_a_little())
        GC_invoke_finalizers();
    GC_invoke_finalizers();
    CHECK(!twin_is_kept(twin));
    CHECK_LE(current_stats().reclaimed_bytes - reclaimed, 4 * KIB);
    for (int i = 0; i < MANY; i++)
        CHECK(is_intact(hide(kept[i])));
}

static void count_calls(void *block, void *counter) {
    keep_alive(block);
    ++*(size_t *)counter;
}

static NOINLINE void drop_unordered_blocks(size_t count) {
    while (count--)
        GC_register_finalizer_no_order(GC_malloc(1), count_calls, &finalized, NULL, NULL);
}

/* With no ordered finalizer left, the walk that holds blocks back is not needed any more. */
TEST(removing_the_last_ordered_finalizer_during_a_cycle_loses_no_other) {
    enum { DROPPED = 15 * MANY };
    GC_set_time_limit(1);
    require_tracking();
    kept[0] = GC_malloc(1);
    GC_disable();
    drop_unordered_blocks(DROPPED);
    GC_register_finalizer(kept[0], count_calls, &finalized, NULL, NULL);
    void **link = malloc(sizeof *link);
    store(link, new_block(BLOCK_SIZE), 0);
    GC_general_register_disappearing_link(link, *link);
    GC_enable();
    open_cycle();
    while (*(void *volatile *)link && GC_collect_a_little())
        scrub_stack();
    GC_collect_a_little();
    GC_register_finalizer(kept[0], NULL, NULL, NULL, NULL);
    while (GC_collect_a_little())
        continue;
    collect();
    CHECK_GE(finalized, DROPPED - 10);
}

static NOINLINE void put_at_far_end(size_t size) {
    /* Leaves room below it, so that nothing is put above it. */
    void *room = GC_malloc_atomic(size);
    *(void **)reveal(far_end) = GC_malloc_atomic(size);
    GC_free(room);
}

static NOINLINE void grow_and_keep_the_last_byte(size_t size) {
    void **slot = reveal(far_end);
    *slot = (char *)GC_realloc(*slot, size) + size - 1;
}

static NOINLINE void free_at_far_end(void) {
    void *block = GC_base(*(void **)reveal(far_end));
    CHECK(block);
    GC_free(block);
}

TEST(a_block_that_grows_during_a_cycle_is_kept_by_its_new_end) {
    prepare();
    for (size_t slices = 4; slices <= 16; slices *= 2) {
        put_at_far_end(8 * MIB);
        collect();
        hidden_pointer twin = new_block(TWIN_SIZE);
        open_cycle();
        for (size_t i = 0; i < slices && GC_collect_a_little(); i++)
            continue;
        grow_and_keep_the_last_byte(slices * 32 * MIB);
        do
            scrub_stack();
        while (GC_collect_a_little());
        CHECK(!twin_is_kept(twin));
        free_at_far_end();
    }
}

TEST(cycles_that_are_given_up_do_not_put_collection_off_for_good) {
    prepare();
    hidden_pointer twin = new_block(TWIN_SIZE);
    for (int attempts = 0; twin_is_kept(twin); attempts++) {
        CHECK_LE(attempts, 10);
        scrub_stack();
        GC_start_incremental_collection();
        cgc_collect_malloc();
    }
    CHECK(is_allocated(far_end));
}

TEST(roots_that_are_widened_during_a_cycle_count_at_once) {
    cgc_use_boehm_roots(1);
    prepare();
    void **slot = malloc(sizeof *slot);
    hidden_pointer block = new_block_in(&kept[0]);
    store(reveal(far_end), block, 0);
    kept[0] = NULL;
    open_cycle();
    cgc_use_boehm_roots(0);
    store(slot, block, 0);
    store(reveal(far_end), hide(NULL), 0);
    do
        scrub_stack();
    while (GC_collect_a_little());
    collect();
    CHECK(is_intact(block) && *slot);
}

static hidden_pointer cached;

static void forget_if_dead(GC_EventType event) {
    if (event == GC_EVENT_RECLAIM_START && !GC_is_marked(reveal(cached)))
        cached = hide(NULL);
}

TEST(a_table_that_is_weeded_by_marks_never_names_a_reclaimed_block) {
    cached = hide(NULL);
    GC_set_on_collection_event(forget_if_dead);
    GC_gcollect();
    cached = new_block_in(&kept[0]);
    prepare();
    add_ballast(GC_malloc, LINKS, BLOCK_SIZE);
    collect();
    kept[0] = NULL;
    open_cycle();
    do {
        CHECK(cached == hide(NULL) || is_intact(cached));
        scrub_stack();
    } while (GC_collect_a_little());
    CHECK(cached == hide(NULL));
}

static void note_if_cached(void *block, size_t size, void *seen) {
    *(bool *)seen |= size && hide(block) == cached;
}

static void *enumerate(void *seen) {
    GC_enumerate_reachable_objects_inner(note_if_cached, seen);
    return NULL;
}

TEST(a_block_that_awaits_the_sweep_is_not_enumerated) {
    prepare();
    void **link = malloc(sizeof *link);
    GC_disable();
    drop_unordered_blocks(10 * (size_t)MANY);
    store(link, cached = new_block(TWIN_SIZE), 0);
    GC_general_register_disappearing_link(link, *link);
    GC_enable();
    open_cycle();
    do
        scrub_stack();
    while (GC_collect_a_little() && *(void *volatile *)link);
    bool seen = false;
    GC_call_with_alloc_lock(enumerate, &seen);
    CHECK(!*link && !seen);
}

static void collect_without_userfaultfd(void) {
    filter_userfaultfd(SECCOMP_RET_ERRNO | EPERM);
    GC_enable_incremental();
    CHECK(!GC_is_incremental_mode());
    far_end = add_ballast(GC_malloc, LINKS, BLOCK_SIZE);
    CHECK_GE(GC_get_gc_no(), 3);
    CHECK_EQ(current_stats().pauses, GC_get_gc_no());
    collect();
    CHECK(is_allocated(far_end));
}

TEST(a_kernel_that_refuses_is_reported_once_and_cycles_are_ordinary) {
    struct check_outcome outcome;
    check_capture(collect_without_userfaultfd, &outcome);
    CHECK_EQ(outcome.status, 0);
    const char *message = strstr(outcome.errors, "collecting with ordinary pauses");
    CHECK(message && !strstr(message + 1, "collecting with ordinary pauses"));
}
