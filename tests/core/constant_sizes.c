/* An allocation of a constant size, which cgc.h may make without a call, is like any other. */
#include "core/blocks.h"

#include <cgc/gc/gc_mark.h>
#include <string.h>

enum { COUNT = 3000, THREADS = 4 };

static void *(*volatile called[])(size_t) = {GC_malloc_atomic, GC_malloc};

static void check_like_called(char *block, size_t size, bool has_pointers) {
    char *other = called[has_pointers](size);
    CHECK(block != other && GC_base(block) == block);
    CHECK_EQ(GC_size(block), GC_size(other));
    CHECK_EQ(GC_get_kind_and_size(block, NULL), GC_get_kind_and_size(other, NULL));
    CHECK(!has_pointers || is_filled(block, 0, size));
    memset(block, STAMP, size);
}

#define CHECK_SIZE(size)                             \
    (check_like_called(GC_malloc(size), size, true), \
     check_like_called(GC_malloc_atomic(size), size, false))

static void check_sizes(void) {
    for (int i = 0; i < COUNT; i++) {
        CHECK_SIZE(0), CHECK_SIZE(1), CHECK_SIZE(15), CHECK_SIZE(16), CHECK_SIZE(17);
        CHECK_SIZE(32), CHECK_SIZE(100), CHECK_SIZE(240), CHECK_SIZE(255), CHECK_SIZE(256);
    }
    CHECK_GE(GC_get_gc_no(), 2);
}

TEST(a_constant_size_gets_the_same_sort_of_block) {
    check_sizes();
    CHECK_EQ(GC_size(GC_malloc(16)), 32);
}

TEST(a_constant_size_is_not_padded_without_interior_pointers) {
    GC_set_all_interior_pointers(0);
    check_sizes();
    CHECK_EQ(GC_size(GC_malloc(16)), 16);
}

struct link {
    struct link *next;
    size_t number;
};

static void *build_lists(void *last_cycle) {
    while (GC_get_gc_no() < (size_t)last_cycle) {
        struct link *list = NULL;
        for (size_t i = 0; i < COUNT; i++) {
            struct link *link = GC_malloc(sizeof *link);
            CHECK(!link->next && !link->number);
            *link = (struct link){list, i};
            list = link;
        }
        for (size_t i = COUNT; i--; list = list->next)
            CHECK_EQ(list->number, i);
    }
    return NULL;
}

TEST(a_thread_that_is_stopped_while_it_takes_a_block_keeps_it) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(build_lists, (void *)500);
    for (size_t i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    CHECK_GE(current_stats().reclaimed_bytes, 100 * MIB);
}
