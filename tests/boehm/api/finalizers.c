/* Finalizers in each ordering, their queue and their callbacks. */
#include "boehm/watch.h"

#include <gc/javaxfc.h>

typedef void register_call(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);

static size_t parents_done, children_done;
static register_call *register_parent, *register_child;
static void *volatile held[GROUP];

/* Each parent points to its child through a plain block. */
static void make_families(void) {
    FOR_GROUP(i) {
        void **parent = GC_malloc(32), **between = GC_malloc(32), *child = GC_malloc(32);
        parent[1] = between;
        between[1] = child;
        register_parent(parent, count_call, &parents_done, NULL, NULL);
        register_child(child, count_call, &children_done, NULL, NULL);
    }
}

static void collect_families(register_call *parent, register_call *child) {
    register_parent = parent;
    register_child = child;
    set_up(make_families);
    collect();
    CHECK_MOST(parents_done);
}

static void check_children_wait(register_call *parent, register_call *child) {
    collect_families(parent, child);
    CHECK_EQ(children_done, 0);
    collect();
    CHECK_MOST(children_done);
}

TEST(ordered_child_waits_for_its_parent) {
    check_children_wait(GC_register_finalizer, GC_register_finalizer);
}

TEST(ignore_self_parent_is_ordered_too) {
    check_children_wait(GC_register_finalizer_ignore_self, GC_register_finalizer_no_order);
}

TEST(unordered_parent_holds_nothing_back) {
    collect_families(GC_register_finalizer_no_order, GC_register_finalizer);
    CHECK_MOST(children_done);
}

TEST(unreachable_child_waits_even_for_an_unordered_parent) {
    GC_set_java_finalization(1);
    check_children_wait(GC_register_finalizer_no_order, GC_register_finalizer_unreachable);
}

static void make_self_cycles(void) {
    FOR_GROUP(i) {
        void **ordered = GC_malloc(32), **ignoring = GC_malloc(32);
        ordered[1] = ordered;
        ignoring[0] = ignoring;
        ignoring[1] = ignoring + 2;
        GC_register_finalizer(ordered, count_call, &parents_done, NULL, NULL);
        GC_register_finalizer_ignore_self(ignoring, count_call, &children_done, NULL, NULL);
    }
}

static size_t warnings;

static void count_warning(char *format,
                          GC_word argument) { // NOLINT(readability-non-const-parameter)
    CHECK(format && argument);
    warnings++;
}

TEST(self_cycle_is_finalized_only_when_ignored_and_is_warned_of) {
    GC_set_warn_proc(count_warning);
    CHECK(GC_get_warn_proc() == count_warning);
    set_up(make_self_cycles);
    collect();
    CHECK_EQ(parents_done, 0);
    CHECK_MOST(children_done);
    CHECK_GE(warnings, 1);
}

TEST(registering_replaces_and_returns_the_old_finalizer) {
    void *block = GC_malloc(16), *data = &data;
    GC_finalization_proc old = count_call;
    GC_register_finalizer(block, count_call, &parents_done, &old, &data);
    CHECK(!old && !data);
    GC_register_finalizer_no_order(block, count_call, &children_done, &old, &data);
    CHECK(old == count_call && data == &parents_done);
    GC_register_finalizer(block, NULL, NULL, &old, &data);
    CHECK(old == count_call && data == &children_done);
    GC_register_finalizer(block, NULL, NULL, &old, &data);
    CHECK(!old && !data);
    old = count_call;
    GC_register_finalizer(&warnings, count_call, NULL, &old, NULL);
    CHECK(!old);
}

static void resurrect(void *block, void *data) {
    ((void **)block)[0] = data;
    held[parents_done++] = block;
}

static void make_resurrecting(void) {
    FOR_GROUP(i) {
        void **block = GC_malloc(32);
        block[1] = GC_strdup("contents");
        GC_register_finalizer_no_order(block, resurrect, block_to_keep(), NULL, NULL);
    }
}

TEST(queued_blocks_keep_their_contents_and_data_and_run_once) {
    GC_set_finalize_on_demand(1);
    GC_set_java_finalization(1);
    set_up(make_resurrecting);
    check_fates();
    check_fates();
    CHECK(parents_done == 0 && GC_should_invoke_finalizers());
    size_t run = (size_t)GC_invoke_finalizers();
    CHECK_MOST(run);
    CHECK(run == parents_done && !GC_should_invoke_finalizers());
    churn(4 * MIB);
    check_fates();
    for (size_t i = 0; i < run; i++)
        CHECK_EQ(((char **)held[i])[1][7], 's');
}

static size_t notices, awaited;

static void notice(void) {
    notices++;
    keep_alive(GC_malloc(16));
}

static void count_awaited(void *block) {
    CHECK(GC_base(block) == block);
    awaited++;
}

static void make_finalizable(void) {
    FOR_GROUP(i) GC_register_finalizer(GC_malloc(16), count_call, &parents_done, NULL, NULL);
}

TEST(notifier_is_called_once_a_cycle_in_place_of_finalizers) {
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(notice);
    GC_set_await_finalize_proc(count_awaited);
    CHECK(GC_get_finalizer_notifier() == notice && GC_get_await_finalize_proc() == count_awaited);
    set_up(make_finalizable);
    collect();
    CHECK(notices == 1 && parents_done == 0);
    CHECK_MOST(awaited);
    CHECK_EQ(GC_invoke_finalizers(), awaited);
}

TEST(allocation_alone_runs_finalizers) {
    set_up(make_finalizable);
    churn(64 * MIB);
    CHECK_MOST(parents_done);
}

static void collect_inside(void *block, void *counter) {
    *(void **)block = GC_strdup("still here");
    GC_gcollect();
    churn(16 * KIB);
    CHECK_EQ(**(char **)block, 's');
    count_call(block, counter);
}

static void make_collecting(void) {
    FOR_GROUP(i) GC_register_finalizer(GC_malloc(60), collect_inside, &parents_done, NULL, NULL);
}

TEST(finalizers_may_allocate_and_collect) {
    set_up(make_collecting);
    collect();
    CHECK_MOST(parents_done);
}

static void check_tag(void *pointer, void *counter) {
    CHECK_EQ((char *)pointer - (char *)GC_base(pointer), 1);
    count_call(pointer, counter);
}

static void make_tagged(void) {
    GC_register_displacement(1);
    FOR_GROUP(i) {
        held[i] = (char *)GC_malloc(16) + 1;
        GC_register_finalizer_no_order(held[i], check_tag, &children_done, NULL, NULL);
        GC_register_finalizer_no_order((char *)GC_malloc(16) + 1, check_tag, &parents_done, NULL,
                                       NULL);
    }
}

TEST(finalizer_registered_on_a_tagged_pointer_gets_it_back) {
    GC_set_all_interior_pointers(0);
    set_up(make_tagged);
    collect();
    CHECK_MOST(parents_done);
    CHECK_EQ(children_done, 0);
}

TEST(finalize_all_runs_those_of_reachable_blocks) {
    FOR_GROUP(i) {
        held[i] = GC_malloc(16);
        GC_register_finalizer(held[i], count_call, &parents_done, NULL, NULL);
    }
    GC_finalize_all();
    CHECK_EQ(parents_done, GROUP);
}
