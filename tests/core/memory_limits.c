/* Running out of memory is an error that a program recovers from, and memory goes back. */
#include "core/blocks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define LIMIT (64 * MIB)

/* Independent slots, so that one stale pointer keeps one block and not all of them. */
static void *volatile held[2 * LIMIT / 256];

static size_t fill_heap(void *(*allocate)(size_t), size_t size) {
    size_t count = 0;
    errno = 0;
    while ((held[count] = allocate(size)))
        CHECK_THAT(++count * size, <, 2 * LIMIT);
    CHECK_EQ(errno, ENOMEM);
    CHECK_GE(count * size, LIMIT / 2);
    return count;
}

static void forget(void *block) {
    (void)block;
}

static void check_recovers(void *(*allocate)(size_t), void (*release)(void *)) {
    for (size_t size = 256; size <= MIB; size *= 16) {
        for (size_t count = fill_heap(allocate, size); count--;) {
            release(held[count]);
            held[count] = NULL;
        }
    }
}

static void limit_address_space(void) {
    rlim_t bytes = mapped_bytes() + LIMIT;
    CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}), 0);
}

TEST(gc_malloc_at_the_heap_limit) {
    GC_set_max_heap_size(LIMIT);
    check_recovers(GC_malloc, forget);
    CHECK_LE(GC_get_heap_size(), LIMIT);
    GC_set_max_heap_size(0);
    CHECK(GC_malloc_atomic(2 * LIMIT));
}

TEST_WITH(malloc_at_the_heap_limit, "CGC_HEAP_LIMIT=64M") {
    check_recovers(malloc, free);
}

TEST(gc_malloc_at_the_address_space_limit) {
    limit_address_space();
    check_recovers(GC_malloc, forget);
}

TEST(malloc_at_the_address_space_limit) {
    limit_address_space();
    check_recovers(malloc, free);
}

TEST(a_burst_of_garbage_goes_back_to_the_system) {
    for (size_t size = KIB; size <= MIB; size *= 32) {
        size_t count = 256 * MIB / size;
        for (size_t i = 0; i < count; i++)
            store(&held[i], new_block(size), 0);
        CHECK_GE(resident_bytes(), 256 * MIB);
        for (size_t i = 0; i < count; i++)
            held[i] = NULL;
        for (int i = 0; i < 8; i++)
            collect();
        CHECK_LE(resident_bytes(), 48 * MIB);
    }
}

TEST(a_huge_freed_block_goes_back_to_the_system) {
    free(memset(malloc(256 * MIB), 1, 256 * MIB));
    CHECK_LE(resident_bytes(), 48 * MIB);
}

TEST(a_giant_block_that_moves_is_not_resident_twice) {
    char *giant = memset(malloc(128 * MIB), STAMP, 128 * MIB);
    void *in_the_way = malloc(MIB);
    hidden_pointer before = hide(giant);
    giant = realloc(giant, 160 * MIB);
    CHECK(hide(giant) != before && is_filled(giant, STAMP, 128 * MIB));
    CHECK_LE(peak_resident_bytes(), 150 * MIB);
    free(giant);
    free(in_the_way);
}

TEST(large_blocks_that_are_hardly_touched_stay_small) {
    for (int i = 0; i < 2000; i++) {
        held[i] = malloc(256 * KIB);
        *(char *)held[i] = 1;
    }
    CHECK_LE(resident_bytes(), 24 * MIB + 2000 * (size_t)getpagesize());
}
