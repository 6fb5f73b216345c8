/* Uses that Boehm's collector leaves undefined, and what happens here. */
#include "boehm/watch.h"

#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static void *volatile list;

TEST(a_held_list_keeps_its_pointer_free_members) {
    for (size_t i = 0; i < 10; i++)
        GC_generic_malloc_many(WATCHED_SIZE + 16, GC_I_PTRFREE, (void **)&list);
    size_t length = 0;
    for (void *member = list; member; member = GC_NEXT(member))
        length++;
    CHECK_GE(length, 2);
    check_fates();
    for (void *member = list; member; member = GC_NEXT(member), length--)
        CHECK(GC_base(member) == member && GC_get_kind_and_size(member, NULL) == GC_I_PTRFREE);
    CHECK_EQ(length, 0);
}

static size_t finalized;

TEST(garbage_that_is_all_finalizable_stays_bounded) {
    GC_set_free_space_divisor(2);
    for (size_t i = 0; i < 1000000; i++)
        GC_register_finalizer(GC_malloc(250), count_call, &finalized, NULL, NULL);
    CHECK_GE(finalized, 800000);
    CHECK_LE(GC_get_heap_size(), 48 * MIB);
}

static void start_with_bad_setting(void) {
    setenv("GC_INITIAL_HEAP_SIZE", "plenty", 1);
    check_fates();
}

TEST(a_bad_variable_is_named_and_ignored) {
    static struct check_outcome outcome;
    check_capture(start_with_bad_setting, &outcome);
    CHECK(outcome.status == 0 && strstr(outcome.errors, "GC_INITIAL_HEAP_SIZE=plenty"));
}

static void allocate_unknown_kind(void) {
    keep_alive(GC_generic_malloc(8, 20));
}

static void push_outside_a_cycle(void) {
    GC_push_all((void *)&list, (void *)(&list + 1));
}

static void add_too_many_kinds(void) {
    for (;;)
        GC_new_kind(GC_new_free_list(), GC_DS_LENGTH, 1, 1);
}

TEST(misuse_aborts_with_its_cause) {
    CHECK(check_aborts(allocate_unknown_kind, "no such kind"));
    CHECK(check_aborts(push_outside_a_cycle, "only while the collector is marking"));
    CHECK(check_aborts(add_too_many_kinds, "too many kinds"));
}

static void **unscanned;
static GC_push_other_roots_proc earlier_roots;

static void push_many_ranges(void) {
    earlier_roots();
    GC_push_all(unscanned, unscanned + GROUP);
    for (size_t i = 0; i < 1000000; i++)
        GC_push_all(unscanned + GROUP, unscanned + GROUP + 1);
}

static void fill_unscanned(void) {
    unscanned = GC_malloc_atomic_uncollectable((GROUP + 1) * sizeof *unscanned);
    FOR_GROUP(i) unscanned[i] = block_to_keep();
    unscanned[GROUP] = NULL;
}

TEST(pushed_ranges_are_roots_when_memory_is_out) {
    collect();
    set_up(fill_unscanned);
    earlier_roots = GC_get_push_other_roots();
    GC_set_push_other_roots(push_many_ranges);
    rlim_t bytes = mapped_bytes() + MIB;
    CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}), 0);
    check_fates();
}

enum { PAIRS = 30000 };

struct owner {
    struct owner *next;
    size_t *owned; /* holds the cycle that found its owner unreachable, or 0 */
};

static void finalize_owned(void *owned, void *counter) {
    CHECK(*(size_t *)owned && *(size_t *)owned < GC_get_gc_no());
    count_call(owned, counter);
}

static void finalize_owner(void *owner, void *counter) {
    *((struct owner *)owner)->owned = GC_get_gc_no();
    count_call(owner, counter);
}

/* A list is marked with almost no memory. */
static void make_list_of_owners(void) {
    for (size_t i = 0; i < PAIRS; i++) {
        struct owner *owner = GC_malloc(sizeof *owner);
        *owner = (struct owner){list, GC_malloc_atomic(sizeof(size_t))};
        *owner->owned = 0;
        GC_register_finalizer(owner, finalize_owner, &finalized, NULL, NULL);
        GC_register_finalizer(owner->owned, finalize_owned, &finalized, NULL, NULL);
        list = owner;
    }
}

static void break_up_list(void) {
    while (list) {
        struct owner *owner = list;
        list = owner->next;
        owner->next = NULL;
    }
}

static void collect_without_memory(void) {
    struct rlimit limit;
    GC_word cycles = GC_get_gc_no();
    CHECK_EQ(getrlimit(RLIMIT_AS, &limit), 0);
    CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){mapped_bytes(), limit.rlim_max}), 0);
    collect();
    CHECK_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    CHECK_THAT(GC_get_gc_no(), >, cycles);
}

TEST(finalizers_keep_their_order_when_memory_is_out) {
    set_up(make_list_of_owners);
    collect();
    set_up(break_up_list);
    collect_without_memory();
    collect();
    collect();
    CHECK_GE(finalized, 2 * (PAIRS - STRAGGLERS));
}

static void hold_long_typed_array(void) {
    const GC_word first_word = 1;
    void **array = list =
        GC_calloc_explicitly_typed(PAIRS, 2 * sizeof(void *), GC_make_descriptor(&first_word, 1));
    FOR_GROUP(i) {
        array[2 * i] = block_to_keep();
        array[2 * i + 1] = block_to_lose();
    }
}

TEST(a_long_typed_array_is_marked_when_memory_is_out) {
    CHECK_EQ(setrlimit(RLIMIT_CPU, &(struct rlimit){60, 60}), 0); /* a cycle blocks other signals */
    collect();
    GC_disable();
    set_up(hold_long_typed_array);
    GC_enable();
    collect_without_memory();
    check_fates();
}
