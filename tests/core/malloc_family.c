/* The malloc family behaves as glibc defines it. */
#include "support/check.h"
#include "support/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Volatile, or the compiler rejects the calls. */
static volatile size_t too_large = SIZE_MAX;
static volatile size_t zero;

#define CHECK_NO_MEMORY(call) (errno = 0, CHECK(!(call)), CHECK_EQ(errno, ENOMEM))

static size_t next_size(size_t size) {
    return size + 1 + size / 16;
}

static void check_aligned_and_free(void *block, size_t alignment, size_t size) {
    CHECK(block);
    CHECK_EQ((uintptr_t)block % alignment, 0);
    CHECK_GE(malloc_usable_size(block), size);
    memset(block, 1, size);
    free(block);
}

TEST(blocks_of_every_size_are_aligned_and_disjoint) {
    enum { COUNT = 5 };
    for (size_t size = 1; size < 4 * MIB; size = next_size(size)) {
        void *blocks[COUNT];
        for (int i = 0; i < COUNT; i++) {
            CHECK(blocks[i] = malloc(size));
            memset(blocks[i], i, malloc_usable_size(blocks[i]));
        }
        for (int i = 0; i < COUNT; i++) {
            CHECK(is_filled(blocks[i], i, malloc_usable_size(blocks[i])));
            check_aligned_and_free(blocks[i], 16, size);
        }
    }
}

TEST(empty_blocks_are_distinct) {
    void *blocks[] = {malloc(zero), malloc(zero), calloc(zero, 8), realloc(NULL, zero)};
    for (int i = 0; i < 4; i++)
        CHECK(blocks[i] && blocks[i] != blocks[(i + 1) % 4]);
    for (int i = 0; i < 4; i++)
        free(blocks[i]);
}

TEST(null_is_accepted) {
    free(NULL);
    CHECK_EQ(malloc_usable_size(NULL), 0);
    check_aligned_and_free(realloc(NULL, 10), 16, 10);
    check_aligned_and_free(reallocarray(NULL, 10, 10), 16, 100);
}

TEST(calloc_zeroes_memory_that_was_used_before) {
    for (size_t size = 1; size < 8 * MIB; size = next_size(size)) {
        check_aligned_and_free(malloc(size), 16, size);
        void *block = calloc(1, size);
        CHECK(is_filled(block, 0, size));
        check_aligned_and_free(block, 16, size);
    }
}

TEST(a_large_calloc_touches_no_memory) {
    size_t before = resident_bytes();
    char *block = calloc(GIB, 1);
    CHECK(block && block[GIB - 1] == 0);
    CHECK_LE(resident_bytes(), before + 32 * MIB);
}

TEST(impossible_sizes_fail_with_enomem) {
    for (size_t less = 0; less < 64 * MIB; less = 2 * less + 1) {
        CHECK_NO_MEMORY(malloc(too_large - less));
        CHECK_NO_MEMORY(malloc(too_large / 2 - less));
        CHECK_NO_MEMORY(calloc(1, too_large - less));
        CHECK_NO_MEMORY(aligned_alloc(MIB, too_large - less));
        CHECK_NO_MEMORY(memalign(64, too_large - less));
        CHECK_NO_MEMORY(valloc(too_large - less));
        CHECK_NO_MEMORY(pvalloc(too_large - less));
    }
    CHECK_NO_MEMORY(calloc(too_large / 2 + 2, 2));
    CHECK_NO_MEMORY(reallocarray(NULL, too_large / 2 + 2, 2));
}

TEST(a_failed_realloc_leaves_the_block) {
    for (size_t size = 8; size <= 4 * MIB; size *= 8) {
        void *volatile block = memset(malloc(size), 7, size);
        CHECK_NO_MEMORY(realloc(block, too_large));
        CHECK_NO_MEMORY(reallocarray(block, too_large / 2 + 2, 2));
        CHECK(is_filled(block, 7, size));
        free(block);
    }
}

TEST(realloc_keeps_contents_growing_and_shrinking) {
    char *block = NULL;
    size_t size = 0;
    while (size < 16 * MIB) {
        size_t larger = next_size(size);
        CHECK(block = realloc(block, larger));
        CHECK(is_filled(block, 7, size));
        memset(block + size, 7, larger - size);
        size = larger;
    }
    while (size /= 3) {
        CHECK(block = realloc(block, size));
        CHECK(is_filled(block, 7, size));
    }
    CHECK_LE(malloc_usable_size(block), 4 * KIB);
    CHECK(!realloc(block, zero));
}

TEST(every_alignment_is_honoured) {
    for (size_t alignment = 8; alignment <= 16 * MIB; alignment *= 2) {
        for (size_t size = 0; size < MIB; size = 5 * size + 1) {
            void *first, *second = aligned_alloc(alignment, size);
            CHECK_EQ(posix_memalign(&first, alignment, size), 0);
            check_aligned_and_free(memalign(alignment, size), alignment, size);
            check_aligned_and_free(first, alignment, size);
            check_aligned_and_free(second, alignment, size);
        }
    }
}

TEST(an_aligned_block_can_be_resized) {
    char *block = realloc(memset(memalign(MIB, 100), 7, 100), 3 * MIB);
    CHECK(is_filled(block, 7, 100));
    check_aligned_and_free(block, 16, 3 * MIB);
}

TEST(posix_memalign_returns_its_errors) {
    void *block = &block;
    const size_t bad_alignments[] = {0, 1, 4, 24, 100};
    for (int i = 0; i < 5; i++)
        CHECK_EQ(posix_memalign(&block, bad_alignments[i], 8), EINVAL);
    CHECK_EQ(posix_memalign(&block, 64, too_large), ENOMEM);
    CHECK_EQ(block, &block);
}

TEST(memalign_rounds_an_odd_alignment_up) {
    check_aligned_and_free(memalign(zero + 100, 10), 128, 10);
    check_aligned_and_free(memalign(zero, 10), 16, 10);
    errno = 0;
    CHECK(!memalign(too_large, 10));
    CHECK_EQ(errno, EINVAL);
}

TEST(valloc_and_pvalloc_give_pages) {
    size_t page = getpagesize();
    check_aligned_and_free(valloc(10), page, 10);
    check_aligned_and_free(pvalloc(page + 1), page, 2 * page);
}

TEST(free_keeps_errno) {
    for (size_t size = 8; size <= 128 * MIB; size *= 4) {
        void *block = malloc(size);
        errno = EDOM;
        free(block);
        CHECK_EQ(errno, EDOM);
    }
}

static size_t bytes_in_use(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

TEST(mallinfo2_follows_the_heap) {
    size_t before = bytes_in_use();
    void *block = malloc(10 * MIB);
    CHECK_GE(bytes_in_use(), before + 10 * MIB);
    free(block);
    CHECK_LE(bytes_in_use(), before + MIB);
}

TEST(mallopt_accepts_glibc_parameters) {
    CHECK_EQ(mallopt(M_ARENA_MAX, 1), 1);
    CHECK_EQ(mallopt(M_MMAP_THRESHOLD, MIB), 1);
}

TEST(malloc_trim_returns_freed_memory) {
    enum { COUNT = 100000, SIZE = 1000 };
    static void *blocks[COUNT];
    size_t before = resident_bytes();
    for (int i = 0; i < COUNT; i++)
        blocks[i] = memset(malloc(SIZE), 1, SIZE);
    CHECK_GE(resident_bytes(), before + 90 * MIB);
    for (int i = 0; i < COUNT; i++)
        free(blocks[i]);
    malloc_trim(0);
    CHECK_LE(resident_bytes(), before + 16 * MIB);
}

TEST(holes_that_merge_are_found_in_a_fragmented_heap) {
    enum { COUNT = 1001, SIZE = 48 << 10 };
    static void *blocks[COUNT];
    for (int i = 0; i < COUNT; i++)
        blocks[i] = malloc(SIZE);
    for (int i = 0; i < COUNT; i += 2)
        free(blocks[i]);
    for (int i = 101; i < COUNT - 2; i += 4) {
        void *beyond = malloc(3 * (size_t)SIZE);
        free(blocks[i]);
        void *merged = malloc(3 * (size_t)SIZE);
        CHECK_THAT(merged, <, beyond);
        free(beyond);
    }
}

TEST(calloc_zeroes_pages_that_were_hardly_used_without_making_them_resident) {
    enum { SIZE = 12 << 20, STEP = 300 << 10 };
    size_t before = resident_bytes();
    for (int round = 0; round < 8; round++) {
        char *block = calloc(1, SIZE - (size_t)round * 5000);
        for (size_t at = 0; at < SIZE - STEP; at += STEP) {
            CHECK_EQ(block[at], 0);
            block[at] = 1;
        }
        keep_alive(block);
        CHECK_LE(resident_bytes(), before + SIZE / 3);
        free(block);
    }
}

TEST(a_large_block_keeps_its_contents_as_it_grows_by_small_steps) {
    unsigned char *block = NULL;
    size_t size = 0;
    for (; size < 2 * MIB; size++) {
        block = realloc(block, size + 1);
        CHECK_GE(malloc_usable_size(block), size + 1);
        block[size] = (unsigned char)(size % 251);
    }
    while (size--)
        CHECK_EQ(block[size], size % 251);
    free(block);
}
