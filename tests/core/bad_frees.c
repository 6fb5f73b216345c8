/* Freeing what is not an allocated block ends the program with a message. */
#include "core/blocks.h"

#include <malloc.h>
#include <stdlib.h>

static size_t size;
static bool returns_pages;
static void *(*allocate)(size_t);
static void (*release)(void *);

static void free_twice(void) {
    void *block = allocate(size);
    release(block);
    release(block);
}

static void free_twice_with_others_between(void) {
    enum { COUNT = 600 };
    void *blocks[COUNT];
    for (int i = 0; i < COUNT; i++)
        blocks[i] = allocate(size);
    for (int i = 0; i < COUNT; i += 2)
        release(blocks[i]);
    release(blocks[2]);
}

static void *release_in_thread(void *block) {
    release(block);
    return NULL;
}

static void free_in_two_threads(void) {
    void *block = allocate(size);
    join_thread(start_thread(release_in_thread, block));
    release(block);
}

static void free_here_and_then_in_a_thread(void) {
    void *block = allocate(size);
    release(block);
    join_thread(start_thread(release_in_thread, block));
}

static void free_the_middle(void) {
    release((char *)allocate(size) + 16);
}

static void free_unaligned(void) {
    release((char *)allocate(size) + 1);
}

static void resize_after_free(void) {
    void *block = allocate(size);
    release(block);
    keep_alive(realloc(block, 2 * size));
}

static void check_aborts_at_every_size(void (*misuse)(void), void *(*allocator)(size_t),
                                       void (*releaser)(void *)) {
    allocate = allocator;
    release = releaser;
    for (size = 48; size < MIB; size *= 8)
        if (!check_aborts(misuse, "cgc: "))
            FAIL("not detected in a block of %zu bytes", size);
}

TEST(a_double_free_aborts) {
    check_aborts_at_every_size(free_twice, malloc, free);
    check_aborts_at_every_size(free_twice_with_others_between, malloc, free);
    check_aborts_at_every_size(free_in_two_threads, malloc, free);
}

/* The block's span is emptied, made again, and cached as far as the block. */
static void free_again_when_cached_again(void) {
    enum { COUNT = 20000 };
    static char *blocks[COUNT];
    for (int i = 0; i < COUNT; i++)
        blocks[i] = malloc(size);
    for (int i = 0; i < COUNT; i++)
        free(blocks[i]);
    if (returns_pages)
        malloc_trim(0);
    char *last = NULL;
    for (int i = 0; i < COUNT && last != blocks[COUNT / 2]; i++)
        last = malloc(size);
    if (last == blocks[COUNT / 2])
        free(blocks[COUNT / 2 + 1]);
}

TEST(a_double_free_aborts_after_the_pages_were_recycled_or_returned) {
    size = 48;
    CHECK(check_aborts(free_again_when_cached_again, "double free"));
    returns_pages = true;
    CHECK(check_aborts(free_again_when_cached_again, "double free"));
}

TEST(freeing_inside_a_block_aborts) {
    check_aborts_at_every_size(free_the_middle, malloc, free);
    check_aborts_at_every_size(free_unaligned, malloc, free);
}

TEST(resizing_a_freed_block_aborts) {
    check_aborts_at_every_size(resize_after_free, malloc, free);
}

TEST(a_double_gc_free_aborts) {
    check_aborts_at_every_size(free_twice, GC_malloc_uncollectable, GC_free);
    check_aborts_at_every_size(free_twice, GC_malloc, GC_free);
    check_aborts_at_every_size(free_twice_with_others_between, GC_malloc, GC_free);
    check_aborts_at_every_size(free_twice_with_others_between, GC_malloc_atomic, GC_free);
    check_aborts_at_every_size(free_in_two_threads, GC_malloc, GC_free);
    size = 48;
    CHECK(check_aborts(free_here_and_then_in_a_thread, "double free"));
}

static void overwrite_between_gc_frees(void) {
    long *block = GC_malloc(48);
    GC_free(block);
    *(volatile long *)block = 0;
    GC_free(block);
}

TEST_WITH(under_stress_a_double_gc_free_aborts_whatever_was_written, "CGC_STRESS=1M") {
    CHECK(check_aborts(overwrite_between_gc_frees, "double free"));
}

static void free_the_next_slot(void) {
    char *block = GC_malloc(48);
    GC_free(block + GC_size(block));
}

TEST(gc_free_of_what_was_never_handed_out_aborts) {
    check_aborts_at_every_size(free_the_middle, GC_malloc, GC_free);
    check_aborts_at_every_size(free_unaligned, GC_malloc, GC_free);
    CHECK(check_aborts(free_the_next_slot, "no such block"));
}
