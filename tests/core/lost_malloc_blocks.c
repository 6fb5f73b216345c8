/* Which malloc blocks a cycle reclaims, and which modes leave them alone. */
#include "core/blocks.h"

#include <stdlib.h>
#include <string.h>

/* Enough that reclaiming is worth the collector's while. */
enum { COUNT = 4096, SIZE = 4000 };

static void *volatile kept[COUNT];
static hidden_pointer lost[COUNT];

/* Apart, since a pointer to a block is also one past the end of the block before it. */
static NOINLINE void allocate_twins(void) {
    for (int i = 0; i < COUNT; i++)
        kept[i] = memset(malloc(SIZE), STAMP, SIZE);
    for (int i = 0; i < COUNT; i++)
        lost[i] = hide(memset(malloc(SIZE), STAMP, SIZE));
}

static int lost_blocks_left_after(int cycles) {
    while (cycles--) {
        scrub_stack();
        cgc_collect_malloc();
    }
    int left = 0;
    for (int i = 0; i < COUNT; i++) {
        CHECK(GC_base(kept[i]) && is_filled(kept[i], STAMP, SIZE));
        left += is_allocated(lost[i]);
    }
    return left;
}

static void allocate_twins_without_a_cycle(void) {
    size_t cycles = current_stats().collections;
    allocate_twins();
    CHECK_EQ(current_stats().collections, cycles);
}

TEST(a_lost_block_is_reclaimed_by_the_second_cycle_that_sees_it) {
    cgc_collect_malloc();
    allocate_twins_without_a_cycle();
    CHECK_EQ(lost_blocks_left_after(1), COUNT);
    CHECK_LE(lost_blocks_left_after(1), COUNT / 100);
}

static NOINLINE void leave_lost_blocks_in_freed_ones(void) {
    enum { HOLDERS = 16, HELD = COUNT / HOLDERS };
    void **holders[HOLDERS];
    for (int i = 0; i < HOLDERS; i++) {
        holders[i] = GC_malloc((1 + HELD) * sizeof(void *));
        for (int j = 0; j < HELD; j++)
            holders[i][1 + j] = reveal(lost[i * HELD + j]);
    }
    for (int i = 0; i < HOLDERS; i++)
        GC_free(holders[i]);
}

TEST(what_a_freed_gc_block_held_is_lost) {
    cgc_collect_malloc();
    allocate_twins_without_a_cycle();
    leave_lost_blocks_in_freed_ones();
    CHECK_LE(lost_blocks_left_after(2), COUNT / 100);
}

/* The cycles are automatic, and start while buffers are most of the heap. */
TEST(a_block_that_only_the_end_of_a_buffer_points_to_outlives_cycles_that_stop_early) {
    enum { BUFFERS = 48, WORDS = 4 * MIB / sizeof(void *) };
    cgc_collect_malloc();
    size_t cycles = current_stats().collections;
    for (int i = 0; i < BUFFERS; i++) {
        void **buffer = kept[i] = memset(malloc(WORDS * sizeof *buffer), 0, WORDS * sizeof *buffer);
        buffer[WORDS - 1] = memset(malloc(SIZE), STAMP, SIZE);
    }
    CHECK_GE(current_stats().collections, cycles + 2);
    while (current_stats().reclaimed_bytes == 0)
        keep_alive(malloc(MIB));
    for (int i = 0; i < BUFFERS; i++) {
        void *block = ((void **)kept[i])[WORDS - 1];
        CHECK(GC_base(block) && is_filled(block, STAMP, SIZE));
    }
}

TEST(start_up_data_is_kept) {
    allocate_twins_without_a_cycle();
    CHECK_EQ(lost_blocks_left_after(4), COUNT);
    CHECK_GE(current_stats().collections, 4);
}

TEST_WITH(manual_mode_keeps_lost_blocks_and_still_collects_gc_blocks, "CGC_MODE=manual") {
    cgc_collect_malloc();
    allocate_twins();
    collect();
    CHECK_EQ(lost_blocks_left_after(4), COUNT);
}
