/* What a program gains, and what it must know, when it links with -lcgc in place of -lgc. */
#include <cgc/gc.h>

#include "boehm/watch.h"

#include <stdlib.h>

static void **slots;
static void *global_links[GROUP];

static void hold_in_malloc_memory(void) {
    slots = malloc(GROUP * sizeof *slots);
    FOR_GROUP(i) slots[i] = block_to_keep();
}

TEST(malloc_memory_is_a_root) {
    set_up(hold_in_malloc_memory);
    check_fates();
}

static void lose_in_malloc_memory(void) {
    slots = malloc(GROUP * sizeof *slots);
    FOR_GROUP(i) slots[i] = block_to_lose();
}

TEST_WITH(a_setting_selects_boehms_roots, "CGC_BOEHM_ROOTS=1") {
    set_up(lose_in_malloc_memory);
    check_fates();
}

TEST(a_call_selects_boehms_roots) {
    cgc_use_boehm_roots(1);
    set_up(lose_in_malloc_memory);
    check_fates();
}

static void *volatile held[GROUP];

static void link_plain_pointers(void) {
    slots = malloc(2 * GROUP * sizeof *slots);
    FOR_GROUP(i) {
        slots[i] = global_links[i] = block_to_lose();
        GC_general_register_disappearing_link(&slots[i], slots[i]);
        GC_register_long_link(&global_links[i], slots[i]);
        slots[GROUP + i] = held[i] = block_to_keep();
        GC_general_register_disappearing_link(&slots[GROUP + i], held[i]);
    }
}

TEST(registered_links_are_not_roots) {
    set_up(link_plain_pointers);
    check_fates();
    size_t cleared = 0;
    FOR_GROUP(i) {
        cleared += !slots[i] && !global_links[i];
        CHECK(slots[GROUP + i] == held[i]);
    }
    CHECK_MOST(cleared);
}
