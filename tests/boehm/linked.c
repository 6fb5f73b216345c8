/* What a program gains, and what it must know, when it links with -lcgc in place of -lgc. */
#include <cgc/gc.h>

#include "boehm/watch.h"

#include <stdlib.h>
#include <string.h>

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

static size_t events;

/* Enough to need the allocator's locks, and to make a cycle over malloc blocks due. */
static void allocate_in_callback(GC_EventType event) {
    events += event < GC_EVENT_THREAD_SUSPENDED;
    void *blocks[GROUP];
    FOR_GROUP(i) blocks[i] = malloc(MIB + i);
    FOR_GROUP(i) free(blocks[i]);
}

TEST(event_callbacks_may_call_malloc) {
    GC_set_on_collection_event(allocate_in_callback);
    set_up(hold_in_malloc_memory);
    check_fates();
    CHECK_GE(events, 10);
}

enum { DATA_SIZE = 100000 };
static hidden_pointer data[GROUP], twins[GROUP];

static void give_malloc_blocks_as_data(void) {
    FOR_GROUP(i) {
        void *block = memset(malloc(DATA_SIZE), 1, DATA_SIZE);
        data[i] = hide(block);
        GC_register_finalizer(held[i] = GC_malloc(8), count_call, block, NULL, NULL);
    }
    FOR_GROUP(i) twins[i] = hide(malloc(DATA_SIZE));
}

TEST(a_malloc_block_given_as_finalizer_data_is_kept) {
    cgc_collect_malloc();
    set_up(give_malloc_blocks_as_data);
    cgc_collect_malloc();
    cgc_collect_malloc();
    size_t reclaimed = 0;
    FOR_GROUP(i) {
        CHECK(GC_base(reveal(data[i])) && is_filled(reveal(data[i]), 1, DATA_SIZE));
        reclaimed += !GC_base(reveal(twins[i]));
    }
    CHECK_MOST(reclaimed);
}
