/* The debugging allocator, leak finding and pointer checks. */
#define GC_DEBUG
#include "boehm/watch.h"

#include <gc/gc_mark.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile held[GROUP];
static size_t finalized;

static const char *errors_of(void (*action)(void)) {
    static struct check_outcome outcome;
    check_capture(action, &outcome);
    return outcome.errors;
}

static void hold_debugging_blocks(void) {
    FOR_GROUP(i) {
        void **block = GC_MALLOC(24);
        CHECK(is_filled(block, 0, 24) && GC_USR_PTR_FROM_BASE(GC_base(block)) == block);
        block[0] = block_to_keep();
        *(void **)(block[1] = GC_MALLOC_ATOMIC(8)) = block_to_lose();
        *(void **)GC_MALLOC_UNCOLLECTABLE(8) = block_to_keep();
        held[i] = block = GC_REALLOC(block, 500);
        CHECK(is_filled(block + 3, 0, 476));
    }
}

TEST(debugging_blocks_behave_like_plain_ones) {
    GC_set_all_interior_pointers(0);
    set_up(hold_debugging_blocks);
    check_fates();
    CHECK(!strcmp(GC_STRDUP("text"), "text") && !strcmp(GC_STRNDUP("text", 2), "te"));
    CHECK(GC_debug_realloc_replacement(GC_debug_malloc_replacement(8), 80));
    GC_FREE(NULL);
}

static void check_own_pointer(void *block, void *counter) {
    CHECK(GC_USR_PTR_FROM_BASE(GC_base(block)) == block);
    count_call(block, counter);
}

static void lose_finalizable(void) {
    FOR_GROUP(i) {
        void *block = GC_MALLOC(16), *data;
        GC_finalization_proc old;
        GC_REGISTER_FINALIZER(block, count_call, &old, NULL, NULL);
        GC_REGISTER_FINALIZER_NO_ORDER(block, count_call, &data, NULL, NULL);
        GC_REGISTER_FINALIZER_IGNORE_SELF(block, check_own_pointer, &finalized, &old, &data);
        CHECK(old == count_call && data == &data);
    }
}

TEST(debugging_finalizers_get_the_programs_pointer) {
    set_up(lose_finalizable);
    collect();
    CHECK_MOST(finalized);
}

static char *overrun_block(void) {
    volatile size_t size = 24;
    return memset(GC_debug_malloc(size, "overrun.c", 12), 1, size + 8);
}

static void overrun_then_collect(void) {
    held[0] = overrun_block();
    collect();
    collect();
}

static void overrun_then_free(void) {
    GC_FREE(overrun_block());
}

TEST(an_overrun_is_reported_with_its_site) {
    CHECK(strstr(errors_of(overrun_then_collect), "overrun.c:12"));
    CHECK(strstr(errors_of(overrun_then_free), "overrun.c:12"));
}

static void leak_some(void) {
    FOR_GROUP(i) {
        held[i] = GC_debug_malloc(40, "held.c", 1);
        GC_FREE(GC_debug_malloc(40, "freed.c", 2));
    }
    for (size_t i = 0; i < 20; i++)
        keep_alive(GC_debug_malloc(40, "lost.c", 3));
}

static void leak_then_collect(void) {
    GC_set_find_leak(1);
    set_up(leak_some);
    CHECK(GC_get_find_leak());
    CHECK_EQ(GC_register_long_link((void **)&finalized, GC_base(held[0])), GC_UNIMPLEMENTED);
    collect();
    _exit(0);
}

static void leak_then_exit(void) {
    set_up(leak_some);
    exit(0);
}

static void check_leak_report(const char *report) {
    CHECK(strstr(report, "lost.c:3"));
    CHECK(!strstr(report, "held.c") && !strstr(report, "freed.c"));
}

TEST(leak_finding_reports_only_lost_blocks) {
    check_leak_report(errors_of(leak_then_collect));
}

TEST_WITH(leak_finding_reports_at_exit, "GC_FIND_LEAK=1") {
    check_leak_report(errors_of(leak_then_exit));
}

static void describe(void *block, char *name) {
    (void)block;
    snprintf(name, GC_TYPE_DESCR_LEN, "a widget");
}

static void leak_described(void) {
    GC_register_describe_type_fn(1, describe);
    leak_then_collect();
}

TEST(reports_use_the_description_of_a_kind) {
    CHECK(strstr(errors_of(leak_described), "a widget"));
}

static size_t failed_checks;

static void count_pair(void *first, void *second) {
    failed_checks += first != second;
}

static void count_pointer(void *pointer) {
    failed_checks += pointer != NULL;
}

TEST(pointer_checks_call_their_print_procedures) {
    GC_set_all_interior_pointers(0);
    GC_same_obj_print_proc = count_pair;
    GC_is_valid_displacement_print_proc = GC_is_visible_print_proc = count_pointer;
    GC_register_displacement(10);
    GC_register_displacement(11);
    char *block = GC_malloc(64), *cursor = block;
    CHECK(GC_PRE_INCR(cursor, 10) == block + 10 && GC_POST_INCR(cursor) == block + 10);
    CHECK(GC_PTR_ADD(cursor, 2) == block + 13 && GC_same_obj(&block, &cursor) == &block);
    GC_PTR_STORE(block, block);
    CHECK(GC_is_visible(&finalized) == &finalized && failed_checks == 0);
    GC_same_obj(block, GC_malloc(64));
    CHECK_EQ(failed_checks, 1);
    GC_is_valid_displacement(block + 20);
    CHECK_EQ(failed_checks, 2);
}

static void last_words(const char *reason) {
    fprintf(stderr, "last words%s\n", reason ? " with a reason" : "");
}

static void fail_a_check(void) {
    GC_set_abort_func(last_words);
    CHECK(GC_get_abort_func() == last_words);
    GC_same_obj(GC_malloc(8), GC_malloc(8));
}

TEST(a_failed_check_aborts_through_the_callback) {
    CHECK(check_aborts(fail_a_check, "last words with a reason"));
}

static void dump_everything(void) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    GC_register_finalizer(held[0], count_call, NULL, NULL, NULL);
    GC_dump_finalization();
    GC_dump_named("my heading");
    GC_dump_regions();
}

TEST(dumps_name_what_is_registered) {
    char address[32];
    snprintf(address, sizeof address, "%p", held[0] = GC_malloc(8));
    const char *dump = errors_of(dump_everything);
    CHECK(strstr(dump, "my heading") && strstr(dump, address));
}
