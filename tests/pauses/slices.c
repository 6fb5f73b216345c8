/* The calls that start, advance and limit a cycle in slices, and what it does to weak links. */
#include "pauses/ballast.h"

#include <cgc/gc/gc.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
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

static void open_cycle(void) {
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

TEST_WITH(allocation_keeps_the_heap_bounded, "CGC_PAUSE_MS=1") {
    prepare();
    struct cgc_stats before = current_stats();
    for (size_t bytes = 0; bytes < 400 * MIB; bytes += KIB)
        keep_alive(GC_malloc(KIB - 1));
    struct cgc_stats after = current_stats();
    CHECK_LE(after.heap_bytes, 3 * before.used_bytes);
    CHECK_GE(after.pauses - before.pauses, 2 * (after.collections - before.collections));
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
TEST(links_and_finalizers_end_with_their_blocks) {
    prepare();
    void **links = malloc(MANY * sizeof *links);
    GC_disable();
    watch_blocks(links);
    GC_enable();
    open_cycle();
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
    prepare();
    void **links = malloc(MANY * sizeof *links);
    GC_disable();
    watch_blocks(links);
    GC_enable();
    open_cycle();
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

static void collect_without_userfaultfd(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    /* Where no filter can be set, as under emulation, the call is missing anyway. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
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
