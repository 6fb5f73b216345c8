/* Which memory is a root, and which values count as pointers. */
#include "boehm/watch.h"

#include <gc/gc_mark.h>
#include <sys/mman.h>

static void *volatile held[GROUP];
static void **outside;

/* Three groups of slots that neither collector scans unasked. */
static void map_outside(void) {
    outside = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(outside != MAP_FAILED);
}

static void add_and_remove(void) {
    map_outside();
    void **second = outside + 2 * (size_t)GROUP;
    GC_add_roots(outside, outside + GROUP);
    GC_add_roots(second, second + GROUP);
    FOR_GROUP(i) {
        outside[i] = block_to_keep();
        second[i] = block_to_lose();
    }
    GC_remove_roots(second, second + GROUP);
}

TEST(added_roots_count_until_removed) {
    set_up(add_and_remove);
    check_fates();
}

static void add_and_clear(void) {
    map_outside();
    GC_add_roots(outside, outside + GROUP);
    FOR_GROUP(i) outside[i] = block_to_lose();
    GC_clear_roots();
}

TEST(cleared_roots_no_longer_count) {
    set_up(add_and_clear);
    check_fates();
}

static void exclude_half(void) {
    GC_exclude_static_roots((void *)(held + GROUP / 4), (void *)(held + 3 * GROUP / 4));
    FOR_GROUP(i) held[i] = i < GROUP / 4 || i >= 3 * GROUP / 4 ? block_to_keep() : block_to_lose();
}

TEST(excluded_data_is_no_root) {
    set_up(exclude_half);
    check_fates();
}

static void hold_in_vain(void) {
    FOR_GROUP(i) held[i] = block_to_lose();
}

TEST(no_dls_leaves_data_segments_out) {
    GC_no_dls = 1;
    set_up(hold_in_vain);
    CHECK(GC_get_no_dls());
    check_fates();
}

static int all_but_held(const char *path, void *start, size_t size) {
    CHECK(path);
    return (uintptr_t)held - (uintptr_t)start >= size;
}

TEST(filter_leaves_a_data_segment_out) {
    GC_init();
    collect();
    CHECK(GC_is_tmp_root((void *)held) && !GC_is_tmp_root(GC_malloc(8)));
    GC_register_has_static_roots_callback(all_but_held);
    set_up(hold_in_vain);
    check_fates();
}

static GC_push_other_roots_proc earlier_roots;

static void push_outside(void) {
    earlier_roots();
    void **second = outside + GROUP, **third = second + GROUP;
    GC_push_all(outside, second);
    GC_push_conditional(second, third, 1);
    GC_push_all_eager(third, third + GROUP);
}

static void fill_pushed(void) {
    map_outside();
    earlier_roots = GC_get_push_other_roots();
    GC_set_push_other_roots(push_outside);
    FOR_GROUP(i) {
        outside[i] = block_to_keep();
        outside[GROUP + i] = block_to_keep();
        outside[2 * (size_t)GROUP + i] = (char *)block_to_keep() + 20;
    }
}

TEST(pushed_ranges_are_roots) {
    GC_set_all_interior_pointers(0);
    set_up(fill_pushed);
    check_fates();
}

static void mark_outside(void) {
    earlier_roots();
    FOR_GROUP(i) {
        GC_set_mark_bit(outside[i]);
        CHECK(GC_is_marked(outside[i]));
        GC_set_mark_bit(outside[GROUP + i]);
        GC_clear_mark_bit(outside[GROUP + i]);
        CHECK(!GC_is_marked(outside[GROUP + i]));
    }
}

static void fill_marked(void) {
    map_outside();
    GC_add_roots(outside, outside + 2 * (size_t)GROUP);
    FOR_GROUP(i) {
        outside[i] = block_to_keep();
        outside[GROUP + i] = block_to_lose();
    }
    GC_clear_roots();
    earlier_roots = GC_get_push_other_roots();
    GC_set_push_other_roots(mark_outside);
}

TEST(a_set_mark_bit_keeps_a_block) {
    set_up(fill_marked);
    GC_expand_hp(8 * MIB);
    check_fates();
}

static void hold_displaced(void) {
    GC_register_displacement(3);
    FOR_GROUP(i) {
        void **holder = held[i] = GC_malloc(32);
        holder[0] = (char *)block_to_keep() + 3;
        holder[1] = (char *)block_to_lose() + 20;
        holder[3] = block_to_keep();
    }
}

TEST(without_interior_pointers_only_displacements_and_stacks_count) {
    GC_all_interior_pointers = 0;
    set_up(hold_displaced);
    CHECK_EQ(GC_size(GC_malloc(32)), 32);
    char *volatile on_stack[GROUP];
    FOR_GROUP(i) on_stack[i] = (char *)block_to_keep() + 20;
    check_fates();
    keep_alive((void *)on_stack);
}

static void hold_ends(void) {
    FOR_GROUP(i) held[i] = (char *)block_to_keep() + WATCHED_SIZE;
}

TEST(a_pointer_just_past_the_end_counts_by_default) {
    set_up(hold_ends);
    CHECK(GC_get_all_interior_pointers());
    check_fates();
}

static void count_held(void *block, size_t size, void *counter) {
    FOR_GROUP(i) * (size_t *)counter += block == held[i] && size == GC_size(block);
}

static void *enumerate(void *counter) {
    GC_enumerate_reachable_objects_inner(count_held, counter);
    return counter;
}

TEST(reachable_blocks_can_be_enumerated) {
    FOR_GROUP(i) held[i] = GC_malloc(1 + 300 * i);
    collect();
    size_t found = 0;
    CHECK(GC_call_with_alloc_lock(enumerate, &found) == &found);
    CHECK_EQ(found, GROUP);
}
