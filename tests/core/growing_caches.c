/* A thread that keeps freeing and allocating the same sizes caches more of them, large ones too.
   What it caches is still free to everyone else: to `free`, to cycles, and once it is given up. */
#include "core/blocks.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BLOCKS = 200, SMALL = 4000, LARGE = 100000, PADDED = 1 << 20 };

static const size_t sizes[] = {SMALL, LARGE, PADDED};

static hidden_pointer cached[MOST_BLOCKS];
static size_t count, size;

static size_t used_bytes(void) {
    return mallinfo2().uordblks;
}

static NOINLINE void allocate_and_free(void) {
    for (size_t i = 0; i < count; i++)
        cached[i] = hide(malloc(size));
    for (size_t i = 0; i < count; i++)
        free(reveal(cached[i]));
}

/* Until the cache holds every block of a round. */
static void grow_cache(size_t block_size) {
    size = block_size;
    count = size >= LARGE ? 8 : MOST_BLOCKS;
    size_t before = used_bytes();
    for (int round = 0; round < 20000; round++) {
        allocate_and_free();
        if (used_bytes() >= before + count * size)
            return;
    }
    check_skip("allocation is too slow here for a cache to grow");
}

static void *free_a_cached_block(void *unused) {
    free(reveal(cached[count / 2]));
    return unused;
}

static void free_again(void) {
    free_a_cached_block(NULL);
}

static void free_again_in_another_thread(void) {
    join_thread(start_thread(free_a_cached_block, NULL));
}

TEST(freeing_a_cached_block_aborts) {
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        malloc_trim(0);
        grow_cache(sizes[i]);
        CHECK(check_aborts(free_again, "double free"));
        CHECK(check_aborts(free_again_in_another_thread, "double free"));
        CHECK(!GC_base(reveal(cached[count / 2])));
    }
}

TEST(calloc_zeroes_a_cached_large_block) {
    grow_cache(LARGE);
    void *block = memset(malloc(LARGE), STAMP, LARGE);
    free(block);
    CHECK_EQ(calloc(1, LARGE), block);
    CHECK(is_filled(block, 0, LARGE));
}

/* Blocks of 512 KiB or more end before their pages do. */
TEST(a_cached_block_has_room_for_the_size_that_it_is_reused_for) {
    grow_cache(512 * KIB);
    for (size_t wanted = 400 * KIB; wanted <= 528 * KIB; wanted += 4 * KIB) {
        void *block = malloc(wanted);
        CHECK_GE(malloc_usable_size(block), wanted);
        CHECK_EQ(malloc_usable_size(block) % (16 * KIB) != 0, wanted >= 512 * KIB);
        free(block);
    }
}

static NOINLINE hidden_pointer lose_a_block(void) {
    return hide(calloc(1, 8 * MIB));
}

static void check_blocks_are_distinct(void) {
    static unsigned char *blocks[4 * MOST_BLOCKS];
    for (size_t i = 0; i < 4 * count; i++)
        *(size_t *)(blocks[i] = malloc(size)) = i;
    for (size_t i = 0; i < 4 * count; i++) {
        CHECK_EQ(*(size_t *)blocks[i], i);
        free(blocks[i]);
    }
    memset(blocks, 0, sizeof blocks);
}

TEST(cycles_reclaim_no_cached_block) {
    cgc_collect_malloc();
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        malloc_trim(0);
        hidden_pointer lost = lose_a_block();
        grow_cache(sizes[i]);
        for (int cycle = 0; cycle < 3; cycle++) {
            scrub_stack();
            cgc_collect_malloc();
        }
        CHECK(!is_allocated(lost));
        CHECK_GE(used_bytes(), count * size);
        check_blocks_are_distinct();
    }
}

static void *grow_both(void *unused) {
    grow_cache(LARGE);
    grow_cache(SMALL);
    return unused;
}

TEST(trimming_and_the_end_of_the_thread_give_everything_back) {
    size_t before = used_bytes();
    grow_both(NULL);
    malloc_trim(0);
    CHECK_LE(used_bytes(), before + 16 * KIB);
    join_thread(start_thread(grow_both, NULL));
    CHECK_LE(used_bytes(), before + 16 * KIB);
}

TEST(a_growing_heap_gets_the_cached_blocks) {
    size_t before = used_bytes();
    grow_cache(LARGE);
    for (int i = 0; i < 4; i++)
        keep_alive(malloc(MIB - KIB));
    CHECK_LE(used_bytes(), before + 4 * MIB + 64 * KIB);
}
