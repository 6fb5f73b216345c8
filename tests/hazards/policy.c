/* When malloc blocks are reclaimed, and when reclaiming stops. */
#include "hazards/hazard.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <malloc.h>
#include <mqueue.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *volatile root;

TEST(a_heap_that_does_not_grow_is_never_collected) {
    for (size_t total = 0, size = 16; total < GIB; total += size, size = 16 + size * 7 % 9001)
        free(malloc(size));
    CHECK_EQ(GC_get_gc_no(), 0);
}

static void grow_live_list(size_t bytes) {
    for (size_t total = 0; total < bytes; total += KIB) {
        void **node = malloc(KIB);
        *node = root;
        root = node;
    }
}

TEST(cycles_follow_64_mib_of_growth_and_then_the_live_size) {
    grow_live_list(48 * MIB);
    CHECK_EQ(GC_get_gc_no(), 0);
    grow_live_list(32 * MIB);
    CHECK_EQ(GC_get_gc_no(), 1);
    grow_live_list(520 * MIB);
    CHECK_GE(GC_get_gc_no(), 3);
    CHECK_LE(GC_get_gc_no(), 5);
}

TEST(a_leak_levels_off) {
    check_leak_levels_off();
}

static NOINLINE hidden_pointer lose_block_before_a_live_one(size_t size) {
    char *lost = malloc(size);
    void **live = malloc(size);
    CHECK_LE((uintptr_t)live - (uintptr_t)lost, size + 16 * KIB);
    *live = root;
    root = live;
    return hide(lost);
}

/* An old pointer whose low bytes have been overwritten has a fair chance of hitting one block of
   this size, so there are several. */
TEST(a_large_block_is_not_kept_by_the_address_of_the_next) {
    enum { BLOCKS = 12 };
    hidden_pointer lost[BLOCKS];
    end_start_up();
    for (int i = 0; i < BLOCKS; i++)
        lost[i] = lose_block_before_a_live_one(2 * MIB);
    CHECK(lost_blocks_are_reclaimed());
    int kept = 0;
    for (int i = 0; i < BLOCKS; i++)
        kept += is_allocated(lost[i]);
    CHECK_LE(kept, BLOCKS / 4);
}

static NOINLINE hidden_pointer hold_by_usable_end(size_t first_size, size_t size) {
    static void *volatile next;
    char *block = realloc(malloc(first_size), size);
    next = malloc(MIB);
    keep_alive(next);
    CHECK_GE(malloc_usable_size(block), size);
    root = block + malloc_usable_size(block);
    return hide(block);
}

TEST(a_large_block_is_kept_by_its_end_however_it_was_resized) {
    static const size_t sizes[] = {256 * KIB, 512 * KIB - 1, 512 * KIB, MIB - 16, MIB - 1, MIB};
    enum { SIZES = sizeof sizes / sizeof *sizes };
    end_start_up();
    for (size_t i = 0; i < (size_t)SIZES * SIZES; i++) {
        hidden_pointer block = hold_by_usable_end(sizes[i / SIZES], sizes[i % SIZES]);
        CHECK(lost_blocks_are_reclaimed() && is_allocated(block));
    }
}

TEST(a_block_must_be_unreachable_in_two_cycles_running) {
    end_start_up();
    hidden_pointer block = new_block();
    run_cycle();
    check_intact(block);
    root = reveal(block);
    run_cycle();
    root = NULL;
    run_cycle();
    check_intact(block);
    run_cycle();
    CHECK(!is_allocated(block));
}

static hidden_pointer condemned_block(void) {
    hidden_pointer block = new_block();
    run_cycle();
    return block;
}

static void free_condemned_blocks(void) {
    end_start_up();
    for (int i = 0; i < 2; i++) {
        hidden_pointer block = condemned_block();
        free(reveal(block));
        CHECK(!is_allocated(block));
    }
    CHECK(!lost_blocks_are_reclaimed());
}

static void resize_condemned_block(void) {
    end_start_up();
    root = realloc(reveal(condemned_block()), BLOCK_BYTES - 1);
    CHECK(!lost_blocks_are_reclaimed());
    check_intact(hide(root));
}

static const char *errors_of(void (*action)(void)) {
    static struct check_outcome outcome;
    check_capture(action, &outcome);
    if (WIFEXITED(outcome.status) && WEXITSTATUS(outcome.status) == CHECK_SKIPPED)
        exit(CHECK_SKIPPED);
    CHECK_EQ(outcome.status, 0);
    return outcome.errors;
}

static void check_says_so_once(void (*action)(void)) {
    const char *errors = errors_of(action);
    CHECK(strstr(errors, "reclaim"));
    CHECK_EQ(strchr(errors, '\n') + 1 - errors, strlen(errors));
}

TEST(freeing_a_condemned_block_stops_reclaiming) {
    check_says_so_once(free_condemned_blocks);
}

TEST(reallocating_a_condemned_block_stops_reclaiming) {
    check_says_so_once(resize_condemned_block);
}

static NOINLINE hidden_pointer adopt_new_block(hidden_pointer parent) {
    hidden_pointer child = new_block();
    *(void **)reveal(parent) = reveal(child);
    return child;
}

TEST(start_up_blocks_are_kept) {
    hidden_pointer block = new_block();
    end_start_up();
    check_survives(block);
}

TEST(later_children_of_start_up_blocks_are_kept) {
    hidden_pointer parent = new_block();
    end_start_up();
    check_survives(adopt_new_block(parent));
}

TEST(the_slot_of_a_freed_start_up_block_is_ordinary) {
    enum { COUNT = 64 };
    hidden_pointer blocks[COUNT];
    for (int i = 0; i < COUNT; i++)
        blocks[i] = new_block();
    end_start_up();
    for (int i = 0; i < COUNT; i++)
        free(reveal(blocks[i]));
    run_cycle();
    CHECK(lost_blocks_are_reclaimed());
}

TEST(nothing_is_reclaimed_while_no_descriptor_is_free) {
    end_start_up();
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    CHECK(!lost_blocks_are_reclaimed());
    setrlimit(RLIMIT_NOFILE, &limit);
    CHECK(lost_blocks_are_reclaimed());
}

static sem_t deaf, may_leave;

static void *refuse_to_stop(void *unused) {
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(long){-1}, NULL, sizeof(long));
    sem_post(&deaf);
    sem_wait(&may_leave);
    return unused;
}

TEST(nothing_is_reclaimed_while_a_thread_does_not_stop) {
    end_start_up();
    sem_init(&deaf, 0, 0);
    sem_init(&may_leave, 0, 0);
    pthread_t thread = start_thread(refuse_to_stop, NULL);
    sem_wait(&deaf);
    CHECK(!lost_blocks_are_reclaimed());
    sem_post(&may_leave);
    join_thread(thread);
    CHECK(lost_blocks_are_reclaimed());
}

TEST(nothing_is_reclaimed_while_a_message_queue_holds_data) {
    char name[64];
    snprintf(name, sizeof name, "/cgc-test-%d", getpid());
    struct mq_attr attributes = {.mq_maxmsg = 1, .mq_msgsize = sizeof name};
    mqd_t queue = mq_open(name, O_CREAT | O_RDWR, 0600, &attributes);
    if (queue < 0)
        check_skip("no POSIX message queues");
    mq_unlink(name);
    end_start_up();
    CHECK_EQ(mq_send(queue, name, sizeof name, 0), 0);
    CHECK(!lost_blocks_are_reclaimed());
    CHECK_EQ(mq_receive(queue, name, sizeof name, NULL), sizeof name);
    CHECK(lost_blocks_are_reclaimed());
}

static void (*start_hiding)(void);

static void reclaim_until_hiding_starts(void) {
    end_start_up();
    CHECK(lost_blocks_are_reclaimed());
    start_hiding();
    CHECK(!lost_blocks_are_reclaimed());
    exit(0);
}

static void check_statistics_name(const char *reason, void (*start)(void)) {
    start_hiding = start;
    CHECK(strstr(errors_of(reclaim_until_hiding_starts), reason));
}

static void start_io_uring(void) {
    if (syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0}) < 0)
        check_skip("not available");
}

static void start_aio(void) {
    if (syscall(SYS_io_setup, 4, &(aio_context_t){0}) < 0)
        check_skip("not available");
}

static void load_fontconfig(void) {
    if (!dlopen("libfontconfig.so.1", RTLD_NOW))
        check_skip("not installed");
}

TEST_WITH(io_uring_stops_reclaiming, "CGC_STATS=1 CGC_LOG=/dev/stderr") {
    check_statistics_name("io_uring", start_io_uring);
}

TEST_WITH(aio_stops_reclaiming, "CGC_STATS=1 CGC_LOG=/dev/stderr") {
    check_statistics_name("AIO", start_aio);
}

TEST_WITH(fontconfig_stops_reclaiming, "CGC_STATS=1 CGC_LOG=/dev/stderr") {
    check_statistics_name("fontconfig", load_fontconfig);
}

TEST_WITH(manual_mode_reclaims_nothing, "CGC_MODE=manual") {
    end_start_up();
    CHECK(!lost_blocks_are_reclaimed());
    hidden_pointer block = new_block();
    free(reveal(block));
    CHECK(!is_allocated(block));
}

static hidden_pointer lost_at_exit;

__attribute__((destructor(101))) static void check_late_in_exit(void) {
    if (lost_at_exit)
        check_intact(lost_at_exit);
}

static void exit_with_a_condemned_block(void) {
    end_start_up();
    lost_at_exit = condemned_block();
    exit(0);
}

TEST_WITH(nothing_is_reclaimed_at_exit, "CGC_STATS=1 CGC_LOG=/dev/stderr") {
    CHECK(strstr(errors_of(exit_with_a_condemned_block), "bytes reclaimed: 0\n"));
}

static void free_three_hidden_blocks(void) {
    end_start_up();
    hidden_pointer blocks[] = {new_block(), new_block(), new_block()};
    root = malloc(2000);
    CHECK(!lost_blocks_are_reclaimed());
    for (int i = 0; i < 3; i++)
        free(reveal(blocks[i]));
    free(root);
    exit(0);
}

TEST_WITH(the_checking_mode_counts_wrong_verdicts, "CGC_AUDIT=1 CGC_STATS=1 CGC_LOG=/dev/stderr") {
    const char *errors = errors_of(free_three_hidden_blocks);
    CHECK(strstr(errors, "cgc: wrong verdict: the program used a 256-byte block"));
    CHECK(strstr(errors, "wrong verdicts: 3\n"));
}
