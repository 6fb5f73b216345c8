/* Survivors are packed, their graph is kept, and the memory goes back to the system. */
#include "movable/objects.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ONE_IN = 20 };

static struct item *list;
static size_t made;

static NOINLINE void fill(size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof *list; i++)
        list = new_item(made++, list);
}

static NOINLINE void thin_out(void) {
    for (struct item *item = list; item; item = item->next)
        for (int i = 1; i < ONE_IN && item->next; i++)
            item->next = item->next->next;
}

static NOINLINE void check_list(void) {
    size_t count = 0;
    for (const struct item *item = list; item; item = item->next)
        CHECK_EQ(item->number, made - 1 - ONE_IN * count++);
    CHECK_EQ(count, (made + ONE_IN - 1) / ONE_IN);
}

static void make_sparse(size_t bytes) {
    fill(bytes);
    thin_out();
    scrub_stack();
}

TEST(compacting_returns_the_memory_of_a_sparse_heap) {
    make_sparse(384 * MIB);
    CHECK_GE(resident_bytes(), 384 * MIB);
    cgc_compact();
    CHECK_LE(resident_bytes(), 40 * MIB);
    CHECK_LE(current_stats().heap_bytes, 384 * MIB / ONE_IN + MIB);
    check_list();
}

TEST(a_requested_cycle_packs_a_sparse_heap) {
    make_sparse(96 * MIB);
    GC_gcollect();
    CHECK_LE(current_stats().heap_bytes, 32 * MIB);
    check_list();
}

/* The garbage is of the survivors' own layout, or leaves their holes unused. */
static void check_automatic_cycles_pack(const cgc_layout *garbage) {
    make_sparse(96 * MIB);
    size_t before = current_stats().collections;
    while (current_stats().heap_bytes > 32 * MIB && current_stats().collections < before + 5)
        for (int i = 0; i < 1000; i++)
            keep_alive(cgc_new(garbage));
    CHECK_LE(current_stats().heap_bytes, 32 * MIB);
    check_list();
}

TEST(automatic_cycles_pack_a_sparse_heap) {
    check_automatic_cycles_pack(item_layout());
}

TEST(automatic_cycles_pack_spans_that_allocation_has_left) {
    check_automatic_cycles_pack(cgc_layout_new(200, NULL, 0));
}

TEST(a_dense_heap_is_left_alone) {
    fill(16 * MIB);
    collect();
    CHECK_EQ(current_stats().moved_bytes, 0);
    cgc_compact();
    CHECK_LE(current_stats().moved_bytes, 32 * KIB);
}

TEST(moving_is_neither_allocating_nor_reclaiming) {
    make_sparse(2 * MIB);
    collect();
    struct cgc_stats before = current_stats();
    cgc_compact();
    struct cgc_stats after = current_stats();
    CHECK_GE(after.moved_bytes - before.moved_bytes, MIB / ONE_IN);
    CHECK_LE(after.allocated_bytes, before.allocated_bytes);
    CHECK_LE(after.reclaimed_bytes, before.reclaimed_bytes + KIB);
}

TEST(packing_needs_no_spare_memory) {
    GC_set_max_heap_size(16 * MIB);
    for (struct item *item; (item = cgc_new(item_layout())); list = item)
        *item = (struct item){.next = list, .number = made++};
    CHECK_EQ(errno, ENOMEM);
    thin_out();
    scrub_stack();
    CHECK(cgc_new_bytes(12 * MIB));
    check_list();
}

/* Two in three survive, which no ordinary cycle would pack. */
TEST(allocation_packs_before_it_fails) {
    GC_set_max_heap_size(16 * MIB);
    fill(15 * MIB);
    for (struct item *item = list; item && item->next; item = item->next->next)
        item->next->next = item->next->next ? item->next->next->next : NULL;
    for (int i = 0; i < 4096; i++)
        CHECK_EQ(cgc_pin(cgc_new_bytes(1000)), 0);
    CHECK_THAT(current_stats().moved_bytes, >, 0);
}

MOVING_TEST(objects_stay_in_place_when_there_is_no_room_to_copy) {
    make_sparse(8 * MIB);
    GC_set_max_heap_size(KIB);
    size_t moved = current_stats().moved_bytes;
    GC_gcollect();
    CHECK_EQ(current_stats().moved_bytes, moved);
    CHECK_LE(current_stats().live_bytes, 8 * MIB / ONE_IN + 64 * KIB);
    check_list();
}

TEST(pinned_spans_are_filled_first) {
    make_sparse(32 * MIB);
    hidden_pointer pinned[100];
    struct item *item = list;
    for (size_t i = 0; i < 100; i++) {
        CHECK_EQ(cgc_pin(item), 0);
        pinned[i] = hide(item);
        for (int step = 0; step < 300; step++)
            item = item->next;
    }
    cgc_compact();
    CHECK_LE(current_stats().heap_bytes, 32 * MIB / ONE_IN + 512 * KIB);
    for (size_t i = 0; i < 100; i++)
        CHECK_EQ(((struct item *)reveal(pinned[i]))->number, made - 1 - i * 300 * ONE_IN);
    check_list();
}

static NOINLINE hidden_pointer make_shared_ring(void **slots) {
    hidden_pointer first = new_item_in(&slots[0], 0, 1);
    new_item_in(&slots[1], 0, 2);
    struct item *a = slots[2] = slots[0], *b = slots[1];
    a->next = b;
    b->next = a;
    return first;
}

MOVING_TEST(sharing_and_cycles_are_kept) {
    void **slots = cgc_new_array(vector_layout(), 3);
    hidden_pointer before = make_shared_ring(slots);
    collect_and_move();
    struct item *a = slots[0], *b = slots[1];
    CHECK(hide(a) != before && slots[2] == a);
    CHECK(a->number == 1 && b->number == 2 && a->next == b && b->next == a);
    CHECK(!is_allocated(before));
}

TEST(a_forked_child_packs_its_own_copy) {
    make_sparse(8 * MIB);
    pid_t child = fork();
    if (child == 0) {
        cgc_compact();
        CHECK_LE(current_stats().heap_bytes, MIB);
        check_list();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    check_list();
}

static bool stop;

/* Reverses a list over and over, and replaces each item, with no lock and no call to wait in. */
static void *churn(void *unused) {
    enum { LENGTH = 3000 };
    struct item **head = cgc_new(slot_layout());
    for (size_t i = 1; i <= LENGTH; i++)
        *head = new_item(i, *head);
    while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
        struct item *reversed = NULL;
        size_t sum = 0;
        for (struct item *item = *head; item; item = item->next) {
            reversed = new_item(item->number, reversed);
            sum += item->number;
        }
        CHECK_EQ(sum, LENGTH * (LENGTH + 1) / 2);
        *head = reversed;
    }
    return unused;
}

static void check_threads_survive(void) {
    pthread_t threads[3];
    item_layout();
    for (int i = 0; i < 3; i++)
        threads[i] = start_thread(churn, NULL);
    for (int round = 0; round < 50 || current_stats().moved_bytes < 256 * KIB; round++) {
        make_sparse(100 * sizeof *list * ONE_IN);
        cgc_compact();
        list = NULL;
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    for (int i = 0; i < 3; i++)
        join_thread(threads[i]);
}

TEST(threads_may_be_stopped_anywhere) {
    check_threads_survive();
}

TEST_WITH(threads_may_be_stopped_anywhere_under_stress, "CGC_STRESS=512K CGC_MARKERS=3") {
    check_threads_survive();
}

TEST_WITH(threads_may_be_stopped_anywhere_with_short_pauses, "CGC_STRESS=64K CGC_PAUSE_MS=1") {
    check_threads_survive();
}

TEST_WITH(with_short_pauses_only_a_requested_cycle_moves, "CGC_PAUSE_MS=2") {
    make_sparse(32 * MIB);
    for (size_t before = GC_get_gc_no(); GC_get_gc_no() < before + 3;)
        keep_alive(new_item(0, NULL));
    CHECK_EQ(current_stats().moved_bytes, 0);
    CHECK_GE(current_stats().reclaimed_bytes, 30 * MIB);
    cgc_compact();
    CHECK_LE(current_stats().heap_bytes, 3 * MIB);
    check_list();
}

struct record {
    size_t number;
    struct item *item;
    size_t spare;
};

/* Items change places while cycles are open, so a slot that is not read again loses one. */
static void shuffle_during_cycles(const cgc_layout *layout) {
    enum { COUNT = 20000 };
    struct record *records = cgc_new_array(layout, COUNT);
    unsigned seed = 1;
    for (size_t i = 0; i < COUNT; i++)
        records[i] = (struct record){i, new_item(i, NULL), 0};
    struct cgc_stats before = current_stats();
    while (GC_get_gc_no() < before.collections + 4) {
        struct record *a = &records[rand_r(&seed) % COUNT], *b = &records[rand_r(&seed) % COUNT];
        struct record held = *a;
        *a = *b;
        *b = held;
        keep_alive(new_item(0, NULL));
    }
    CHECK_THAT(current_stats().reclaimed_bytes, >, before.reclaimed_bytes);
    for (size_t i = 0; i < COUNT; i++)
        CHECK(GC_base(records[i].item) && records[i].item->number == records[i].number);
}

TEST_WITH(short_pauses_see_writes_to_a_large_array, "CGC_STRESS=16K CGC_PAUSE_MS=1") {
    size_t offset = offsetof(struct record, item);
    shuffle_during_cycles(
        cgc_layout_array(NULL, cgc_layout_new(sizeof(struct record), &offset, 1)));
}
