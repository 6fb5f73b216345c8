/* Short and long weak links, and toggle references. */
#include "boehm/watch.h"

#include <stdlib.h>
#include <string.h>

static GC_hidden_pointer short_links[GROUP], long_links[GROUP];
static void *volatile held[GROUP];
static size_t finalized;

static size_t cleared(const GC_hidden_pointer *links) {
    size_t count = 0;
    FOR_GROUP(i) count += !links[i];
    return count;
}

static void link_both_ways(size_t i, void *block) {
    short_links[i] = long_links[i] = GC_HIDE_POINTER(block);
    CHECK_EQ(GC_general_register_disappearing_link((void **)&short_links[i], block), GC_SUCCESS);
    CHECK_EQ(GC_register_long_link((void **)&long_links[i], block), GC_SUCCESS);
}

static void link_finalizable(void) {
    FOR_GROUP(i) {
        void *block = GC_malloc(16);
        link_both_ways(i, block);
        GC_register_finalizer(block, count_call, &finalized, NULL, NULL);
    }
}

TEST(short_links_clear_before_finalization_and_long_ones_after) {
    set_up(link_finalizable);
    collect();
    CHECK_MOST(finalized);
    CHECK_MOST(cleared(short_links));
    CHECK_EQ(cleared(long_links), 0);
    collect();
    CHECK_MOST(cleared(long_links));
    size_t registered = 0;
    FOR_GROUP(i) registered += (size_t)GC_unregister_long_link((void **)&long_links[i]);
    CHECK_EQ(registered, GROUP - cleared(long_links));
}

static void link_then_unregister(void) {
    FOR_GROUP(i) {
        link_both_ways(i, block_to_lose());
        CHECK_EQ(GC_unregister_disappearing_link((void **)&short_links[i]), 1);
        CHECK_EQ(GC_unregister_disappearing_link((void **)&short_links[i]), 0);
        CHECK_EQ(GC_unregister_long_link((void **)&long_links[i]), 1);
    }
}

TEST(unregistered_links_are_left_alone) {
    set_up(link_then_unregister);
    check_fates();
    CHECK_EQ(cleared(short_links) + cleared(long_links), 0);
}

static void link_twice(void) {
    FOR_GROUP(i) {
        link_both_ways(i, block_to_lose());
        held[i] = block_to_keep();
        CHECK_EQ(GC_general_register_disappearing_link((void **)&short_links[i], held[i]),
                 GC_DUPLICATE);
    }
}

TEST(a_link_follows_the_block_last_registered) {
    set_up(link_twice);
    check_fates();
    CHECK_EQ(cleared(short_links), 0);
    CHECK_MOST(cleared(long_links));
}

static void link_then_swap(void) {
    FOR_GROUP(i) {
        void **from = (void **)&short_links[i], **to = (void **)&long_links[i];
        link_both_ways(i, block_to_lose());
        CHECK_EQ(GC_move_disappearing_link(from, from), GC_SUCCESS);
        CHECK_EQ(GC_move_long_link(from, to), GC_NOT_FOUND);
        CHECK_EQ(GC_move_long_link(to, from), GC_SUCCESS);
        CHECK_EQ(GC_unregister_long_link(from), 1);
        CHECK_EQ(GC_move_disappearing_link(from, to), GC_SUCCESS);
        if (i > 0)
            CHECK_EQ(GC_move_disappearing_link(to, to - 1), GC_DUPLICATE);
    }
}

TEST(a_moved_link_is_cleared_at_its_new_place) {
    set_up(link_then_swap);
    check_fates();
    CHECK_EQ(cleared(short_links), 0);
    CHECK_MOST(cleared(long_links));
}

static void link_from_dying_blocks(void) {
    FOR_GROUP(i) {
        void **holder = GC_malloc_atomic(200);
        holder[3] = held[i] = GC_malloc(16);
        GC_general_register_disappearing_link(&holder[3], holder[3]);
    }
}

TEST(a_link_ends_with_the_block_that_holds_it) {
    set_up(link_from_dying_blocks);
    collect();
    static void *reused[10 * GROUP];
    for (size_t i = 0; i < 10 * (size_t)GROUP; i++)
        reused[i] = memset(GC_malloc_atomic(200), 1, 200);
    FOR_GROUP(i) held[i] = NULL;
    check_fates();
    for (size_t i = 0; i < 10 * (size_t)GROUP; i++)
        CHECK(is_filled(reused[i], 1, 200));
}

static void make_broken_cycles(void) {
    FOR_GROUP(i) {
        void **first = GC_malloc(16), **second = GC_malloc(16);
        first[1] = second;
        second[1] = first;
        CHECK_EQ(GC_register_disappearing_link(&second[1]), GC_SUCCESS);
        GC_register_finalizer(first, count_call, &finalized, NULL, NULL);
        GC_register_finalizer(second, count_call, &finalized, NULL, NULL);
    }
}

TEST(a_link_breaks_a_cycle_of_finalizers) {
    set_up(make_broken_cycles);
    collect();
    CHECK_MOST(finalized);
    CHECK_LE(finalized, GROUP);
    collect();
    CHECK_MOST(finalized / 2);
}

static GC_ToggleRefStatus toggle_state;
static size_t toggles_asked;

static GC_ToggleRefStatus answer_toggle(void *block) {
    CHECK(block);
    toggles_asked++;
    return toggle_state;
}

static void add_toggles(void) {
    FOR_GROUP(i) {
        void *block = GC_malloc(16);
        link_both_ways(i, block);
        CHECK_EQ(GC_toggleref_add(block, 1), GC_SUCCESS);
    }
}

static void toggle_from_strong_to(GC_ToggleRefStatus state) {
    GC_set_toggleref_func(answer_toggle);
    CHECK(GC_get_toggleref_func() == answer_toggle);
    toggle_state = GC_TOGGLE_REF_STRONG;
    set_up(add_toggles);
    check_fates();
    CHECK_EQ(cleared(long_links), 0);
    toggle_state = state;
    collect();
    CHECK_MOST(cleared(long_links));
    toggles_asked = 0;
    collect();
    CHECK_LE(toggles_asked, STRAGGLERS);
}

TEST(a_toggle_reference_turned_weak_lets_go) {
    toggle_from_strong_to(GC_TOGGLE_REF_WEAK);
}

TEST(a_dropped_toggle_reference_lets_go) {
    toggle_from_strong_to(GC_TOGGLE_REF_DROP);
}

/* Enough links for the table to grow and shrink, against a model of which are registered. */
TEST(random_registrations_agree_with_a_model) {
    enum { SLOTS = 20000 };
    static GC_hidden_pointer slots[SLOTS];
    static bool registered[SLOTS];
    held[0] = block_to_keep();
    unsigned seed = 5;
    for (size_t step = 0; step < 400000; step++) {
        size_t i = (size_t)rand_r(&seed) % SLOTS, j = (size_t)rand_r(&seed) % SLOTS;
        void **slot = (void **)&slots[i];
        if (step % 4 == 0 && i != j) {
            int expected = !registered[i]  ? GC_NOT_FOUND
                           : registered[j] ? GC_DUPLICATE
                                           : GC_SUCCESS;
            CHECK_EQ(GC_move_long_link(slot, (void **)&slots[j]), expected);
            registered[j] |= expected == GC_SUCCESS;
            registered[i] &= expected != GC_SUCCESS;
        } else if (step / 100000 % 2 == 0 && j % 8) {
            CHECK_EQ(GC_register_long_link(slot, held[0]),
                     registered[i] ? GC_DUPLICATE : GC_SUCCESS);
            registered[i] = true;
        } else {
            CHECK_EQ(GC_unregister_long_link(slot), registered[i]);
            registered[i] = false;
        }
        if (step % 20000 == 0)
            collect();
    }
    check_fates();
}
