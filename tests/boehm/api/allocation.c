/* The general allocation calls, batches, inline allocation and running out of memory. */
#include "boehm/watch.h"

#include <errno.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <setjmp.h>
#include <string.h>

static void *volatile held[GROUP];

TEST(first_allocation_starts_the_collector) {
    CHECK(is_filled(GC_malloc(100), 0, 100));
    CHECK(GC_is_init_called());
    CHECK_EQ(GC_get_version() >> 8, 0x802);
}

static void fill_every_sort(void) {
    FOR_GROUP(i) {
        void **holder = held[i] = GC_malloc_ignore_off_page(20000);
        holder[0] = block_to_keep();
        *(void **)(holder[1] = GC_malloc_atomic_ignore_off_page(20000)) = block_to_lose();
        *(void **)GC_malloc_uncollectable(8) = block_to_keep();
        *(void **)GC_malloc_atomic_uncollectable(8) = block_to_lose();
    }
}

TEST(only_scanned_sorts_keep_their_contents_alive) {
    set_up(fill_every_sort);
    check_fates();
}

TEST(atomic_uncollectable_block_outlives_its_last_pointer) {
    GC_init();
    hidden_pointer blocks[GROUP];
    FOR_GROUP(i) blocks[i] = hide(memset(GC_malloc_atomic_uncollectable(WATCHED_SIZE), 7, 40));
    check_fates();
    FOR_GROUP(i) CHECK(is_filled(reveal(blocks[i]), 7, 40));
    FOR_GROUP(i) GC_free(reveal(blocks[i]));
}

TEST(strndup_stops_at_the_limit_or_the_end) {
    CHECK(!strcmp(GC_strndup("collector", 4), "coll"));
    CHECK(!strcmp(GC_strndup("gc", 40), "gc"));
}

static void hold_aligned_blocks(void) {
    FOR_GROUP(i) {
        size_t alignment = (size_t)8 << i % 10;
        void **block = held[i] = GC_memalign(alignment, 100);
        CHECK_EQ((uintptr_t)block % alignment, 0);
        CHECK(is_filled(block, 0, 100));
        block[11] = block_to_keep();
    }
}

TEST(aligned_blocks_are_zeroed_and_scanned) {
    set_up(hold_aligned_blocks);
    check_fates();
    void *block = NULL;
    CHECK_EQ(GC_posix_memalign(&block, 24, 8), EINVAL);
    CHECK_EQ(GC_posix_memalign(&block, 256, 8), 0);
    CHECK(block && (uintptr_t)block % 256 == 0);
}

TEST(aligned_blocks_survive_without_interior_pointers) {
    GC_set_all_interior_pointers(0);
    set_up(hold_aligned_blocks);
    check_fates();
}

TEST(realloc_keeps_the_kind_and_zeroes_the_growth) {
    GC_init();
    char *block = GC_realloc(memset(GC_malloc(40), 1, 40), 5000);
    CHECK(is_filled(block, 1, 40) && is_filled(block + 40, 0, 4960));
    size_t size;
    CHECK_EQ(GC_get_kind_and_size(block, &size), GC_I_NORMAL);
    CHECK_EQ(size, GC_size(block));
    CHECK_EQ(GC_get_kind_and_size(GC_realloc(GC_malloc_atomic(8), 900), NULL), GC_I_PTRFREE);
}

TEST(blocks_of_an_existing_kind_can_be_allocated) {
    GC_init();
    void *samples[] = {GC_malloc(8), GC_malloc_atomic(8), GC_malloc_uncollectable(8),
                       GC_malloc_atomic_uncollectable(8)};
    for (int kind = 0; kind < 4; kind++) {
        CHECK_EQ(GC_get_kind_and_size(samples[kind ^ (kind < 2)], NULL), kind);
        CHECK_EQ(GC_get_kind_and_size(GC_generic_or_special_malloc(70, kind), NULL), kind);
    }
    CHECK_EQ(GC_get_kind_and_size(GC_generic_malloc_uncollectable(70, 2), NULL), 2);
    CHECK_EQ(GC_get_kind_and_size(GC_malloc_kind_global(70, GC_I_PTRFREE), NULL), GC_I_PTRFREE);
}

TEST(heap_pointers_are_told_from_others) {
    char *block = GC_malloc(100);
    CHECK(GC_is_heap_ptr(block + 50) && !GC_is_heap_ptr(&block) && !GC_is_heap_ptr(NULL));
    CHECK((char *)GC_least_plausible_heap_addr <= block);
    CHECK(block < (char *)GC_greatest_plausible_heap_addr);
    CHECK_EQ(GC_get_size_map_at(100), GC_size(block));
    CHECK_EQ(GC_get_size_map_at(1 << 30), -1);
}

TEST(a_held_batch_keeps_its_members) {
    GC_init();
    for (size_t size = 16; size < 40000; size *= 3) {
        void *batch = GC_malloc_many(size);
        CHECK(batch);
        size_t count = 0;
        for (void **member = batch; member; member = GC_NEXT(member), count++) {
            CHECK(GC_size(member) >= size && is_filled(member + 1, 0, size - 8));
            member[1] = block_to_keep();
        }
        held[size % GROUP] = batch;
    }
    check_fates();
}

TEST(inline_allocation_builds_lists_across_cycles) {
    GC_set_all_interior_pointers(0);
    GC_init();
    static void *lists[GC_TINY_FREELISTS];
    void **head = NULL;
    for (uintptr_t i = 0; i < 200000; i++) {
        void *garbage, *cell;
        GC_MALLOC_WORDS(garbage, 1 + i % 60, lists);
        CHECK(is_filled(garbage, 0, 8 * (1 + i % 60)));
        memset(garbage, 1, 8 * (1 + i % 60));
        GC_CONS(cell, i, head, lists);
        head = cell;
    }
    CHECK_GE(GC_get_gc_no(), 2);
    for (uintptr_t i = 200000; i-- > 0; head = head[1])
        CHECK_EQ(head[0], i);
}

TEST(a_counting_list_takes_a_batch_only_after_direct_allocations) {
    GC_init();
    static void *lists[GC_TINY_FREELISTS] = {[2] = (void *)1};
    size_t direct = 0;
    FOR_GROUP(i) {
        void *block;
        GC_FAST_MALLOC_GRANS(block, 2, lists, 30, GC_I_NORMAL, (direct++, GC_malloc(31)), (void)0);
        CHECK_GE(GC_size(block), 32);
    }
    CHECK_EQ(direct, 10);
}

static void limit_heap(GC_oom_func handler) {
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_max_heap_size(16 * MIB);
    GC_set_oom_fn(handler);
    CHECK(GC_get_oom_fn() == handler);
}

static void *allocate_less(size_t size) {
    CHECK_GE(size, 64 * MIB);
    GC_gcollect();
    return held[0] = GC_malloc(16);
}

TEST(out_of_memory_handler_may_allocate) {
    GC_init();
    limit_heap(allocate_less);
    void *volatile result = GC_malloc(64 * MIB);
    CHECK(result && result == held[0]);
}

static jmp_buf escape;

static void *jump_out(size_t size) {
    (void)size;
    longjmp(escape, 1);
}

static void fill_heap(void) {
    if (setjmp(escape))
        return;
    for (size_t i = 0;; i++) {
        void **block = GC_malloc(4000);
        *block = held[i % GROUP];
        held[i % GROUP] = block;
    }
}

TEST(out_of_memory_handler_may_jump) {
    GC_init();
    limit_heap(jump_out);
    set_up(fill_heap);
    CHECK_LE(GC_get_heap_size(), 17 * MIB);
    FOR_GROUP(i) held[i] = NULL;
    collect();
    churn(32 * MIB);
}
