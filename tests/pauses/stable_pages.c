/* Minor cycles pass over old pages that are still write-protected, and must see every other. */
#include "pauses/ballast.h"

#include <cgc/gc/gc.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HOLDERS = 200000, HOLDER_SIZE = 100, WRITE_PROTECTED_BIT = 57, MOST_CYCLES = 200 };

static void **volatile holders;

static bool is_write_protected(const volatile void *address) {
    uint64_t entry = 0;
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    off_t offset = (off_t)((uintptr_t)address / (size_t)getpagesize() * sizeof entry);
    CHECK_EQ(pread(pagemap, &entry, sizeof entry, offset), sizeof entry);
    close(pagemap);
    return entry >> WRITE_PROTECTED_BIT & 1;
}

/* True if the cycle was a minor one. */
static bool allocate_until_a_cycle(void) {
    struct cgc_stats before = current_stats();
    while (GC_get_gc_no() == before.collections)
        keep_alive(GC_malloc_atomic(4000));
    return current_stats().minor_collections > before.minor_collections;
}

static void fill_holders(void *(*allocate)(size_t)) {
    if (!GC_is_incremental_mode())
        GC_set_time_limit(GC_TIME_UNLIMITED);
    require_tracking();
    if (prctl(PR_GET_SECCOMP) != 0)
        check_skip("a seccomp filter is set");
    holders = allocate(HOLDERS * sizeof(void *));
    for (size_t i = 0; i < HOLDERS; i++)
        holders[i] = memset(allocate(HOLDER_SIZE), 0, HOLDER_SIZE);
}

/* `write` stores a young block's only pointer in a protected page. */
static void check_write_is_seen(void *volatile *slot, void (*write)(void *volatile *, void *)) {
    for (int cycles = 0;; cycles++) {
        CHECK_LE(cycles, MOST_CYCLES);
        if (!is_write_protected(slot)) {
            allocate_until_a_cycle();
            continue;
        }
        hidden_pointer young = new_block(BLOCK_SIZE), twin = new_block(TWIN_SIZE);
        write(slot, reveal(young));
        scrub_stack();
        bool minor = allocate_until_a_cycle();
        CHECK(is_intact(young) && !twin_is_kept(twin));
        if (minor)
            return;
    }
}

static void assign(void *volatile *slot, void *pointer) {
    *slot = pointer;
}

TEST(a_large_stable_heap_comes_to_be_protected) {
    fill_holders(GC_malloc);
    check_write_is_seen(holders[HOLDERS / 2], assign);
}

TEST_WITH(a_store_in_a_large_block_is_seen, "CGC_STRESS=1M") {
    fill_holders(GC_malloc);
    check_write_is_seen(&holders[HOLDERS / 2], assign);
}

TEST_WITH(stores_in_malloc_blocks_are_seen, "CGC_STRESS=1M CGC_MODE=manual") {
    fill_holders(malloc);
    check_write_is_seen(holders[HOLDERS / 3], assign);
    check_write_is_seen(&holders[HOLDERS / 2], assign);
}

/* Each store goes to another page, at every stage of the cycles. */
TEST_WITH(stores_between_slices_are_seen, "CGC_STRESS=16K CGC_PAUSE_MS=1 CGC_MODE=manual") {
    fill_holders(GC_malloc);
    for (size_t i = 0; i < HOLDERS / 2; i++)
        holders[i] = calloc(1, HOLDER_SIZE);
    /* A twin that was made while a cycle is open would outlive that cycle. */
    allocate_until_a_cycle();
    check_write_is_seen(holders[HOLDERS - 1000], assign);
    size_t stores = 0;
    struct cgc_stats before = current_stats();
    while (current_stats().minor_collections < before.minor_collections + 4) {
        /* A slot that is handed out twice shows as the same address. */
        hidden_pointer young = new_block_in(holders[stores * 7919 % HOLDERS]);
        for (size_t i = 0; i < stores; i++)
            CHECK(hide(*(void **)holders[i * 7919 % HOLDERS]) != young);
        stores++;
        keep_alive(GC_malloc_atomic(32 * KIB));
    }
    CHECK_GE(current_stats().pauses - before.pauses, 16);
    for (size_t i = 0; i < stores; i++)
        CHECK(is_intact(hide(*(void **)holders[i * 7919 % HOLDERS])));
}

static void read_from_a_pipe(void *volatile *slot, void *pointer) {
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    CHECK_EQ(write(ends[1], &pointer, sizeof pointer), sizeof pointer);
    CHECK_EQ(read(ends[0], (void *)slot, sizeof pointer), sizeof pointer);
}

static void assign_with_descriptors_closed(void *volatile *slot, void *pointer) {
    closefrom(3);
    *slot = pointer;
}

static void assign_in_child_and_parent(void *volatile *slot, void *pointer) {
    int status = 0;
    pid_t child = fork();
    *slot = pointer;
    CHECK(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

TEST_WITH(system_calls_closed_descriptors_and_forks_hide_no_store, "CGC_STRESS=1M") {
    fill_holders(GC_malloc);
    check_write_is_seen(holders[HOLDERS / 2], read_from_a_pipe);
    check_write_is_seen(holders[HOLDERS / 3], assign_with_descriptors_closed);
    check_write_is_seen(holders[HOLDERS / 4], assign_in_child_and_parent);
}

static void await_minor_cycle_over(void *volatile *slot) {
    for (int cycles = 0;; cycles++) {
        CHECK_LE(cycles, MOST_CYCLES);
        bool was_protected = is_write_protected(slot);
        if (allocate_until_a_cycle() && was_protected)
            return;
    }
}

static void fail_if_finalized(void *block, void *data) {
    keep_alive(data);
    FAIL("%p was finalized", block);
}

TEST_WITH(a_protected_root_block_keeps_its_links_and_its_finalizer, "CGC_STRESS=1M") {
    static void *volatile target;
    static void *to_holder;
    fill_holders(GC_malloc_uncollectable);
    void **link = to_holder = holders[HOLDERS / 2];
    store(link, new_block_in(&target), 0);
    GC_general_register_disappearing_link(link, target);
    GC_general_register_disappearing_link(&to_holder, link);
    GC_register_finalizer(link, fail_if_finalized, NULL, NULL, NULL);
    await_minor_cycle_over(link);
    CHECK(*link && to_holder);
    target = NULL;
    collect();
    CHECK(!*link);
}

TEST_WITH(a_sandbox_that_is_entered_later_sees_no_new_call, "CGC_STRESS=1M") {
    fill_holders(GC_malloc);
    await_minor_cycle_over(holders[HOLDERS / 2]);
    closefrom(3);
    filter_userfaultfd(SECCOMP_RET_KILL_PROCESS);
    for (int cycles = 0; !allocate_until_a_cycle(); cycles++)
        CHECK_LE(cycles, MOST_CYCLES);
}
