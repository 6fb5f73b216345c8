/* Minor cycles, extra marking threads, and marking with no memory to spare. */
#include "core/blocks.h"

#include <cgc/gc/gc_mark.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WIDTH = 400000 };

struct link {
    struct link *next;
    size_t number;
};

static struct link **volatile table;

static struct link *new_link(size_t number, struct link *next) {
    struct link *link = GC_malloc(sizeof *link);
    CHECK(link);
    *link = (struct link){next, number};
    return link;
}

static void fill_table(void) {
    table = GC_malloc(WIDTH * sizeof(void *));
    for (size_t i = 0; i < WIDTH; i++)
        table[i] = new_link(i, new_link(~i, NULL));
}

static void check_table(void) {
    for (size_t i = 0; i < WIDTH; i++) {
        CHECK(GC_base(table[i]) && GC_base(table[i]->next));
        CHECK(table[i]->number == i && table[i]->next->number == ~i);
    }
}

static void await_minor_cycle(void) {
    scrub_stack();
    struct cgc_stats before = current_stats();
    await_cycle();
    CHECK_EQ(current_stats().minor_collections, before.minor_collections + 1);
}

TEST_WITH(a_minor_cycle_keeps_what_only_old_blocks_point_to, "CGC_STRESS=1M") {
    void *volatile *old_small = GC_malloc(16), *volatile *old_large = GC_malloc(MIB);
    collect();
    hidden_pointer from_small = new_block_in(&old_small[1]);
    hidden_pointer from_large = new_block_in(&old_large[MIB / sizeof(void *) - 1]);
    hidden_pointer twin = new_block(BLOCK_SIZE);
    await_minor_cycle();
    CHECK(is_intact(from_small) && is_intact(from_large) && !is_allocated(twin));
    keep_alive((void *)old_small);
    keep_alive((void *)old_large);
}

enum { MIXED = 300 };
static void **volatile mixed[MIXED];
static hidden_pointer first_children[MIXED], last_children[MIXED];

static NOINLINE void give_children(void **block, size_t words, size_t number) {
    first_children[number] = new_block_in(block);
    last_children[number] = new_block_in(block + words - 1);
}

/* Old slots and their young neighbours share cache lines, and only the old are roots. */
static void check_old_among_young(size_t words) {
    for (size_t i = 0; i < MIXED; i++)
        mixed[i] = GC_malloc(words * sizeof(void *) - 1);
    for (size_t i = 0; i < MIXED; i += 3)
        mixed[i] = NULL;
    collect();
    for (size_t i = 0; i < MIXED; i++)
        give_children(mixed[i] ? mixed[i] : GC_malloc(words * sizeof(void *) - 1), words, i);
    await_minor_cycle();
    for (size_t i = 0; i < MIXED; i++)
        CHECK(mixed[i] ? is_intact(first_children[i]) && is_intact(last_children[i])
                       : !is_allocated(first_children[i]) && !is_allocated(last_children[i]));
}

TEST_WITH(a_minor_cycle_tells_old_slots_from_their_neighbours, "CGC_STRESS=2M CGC_MARKERS=1") {
    GC_expand_hp(64 * MIB);
    for (size_t words = 2; words <= 1280; words += words < 32 ? 2 : words / 4 / 2 * 2)
        check_old_among_young(words);
}

TEST(old_garbage_is_reclaimed_without_being_asked) {
    hidden_pointer block = new_block_in((void *volatile *)&table);
    collect();
    table = NULL;
    for (unsigned long last = GC_get_gc_no() + 30; GC_get_gc_no() < last;)
        keep_alive(GC_malloc_atomic(1000));
    CHECK(!is_allocated(block));
}

static void rewire(size_t steps) {
    for (size_t step = 0, i = 0; step < steps; step++, i = (i + 7919) % WIDTH)
        table[i]->next = new_link(~i, table[(i + 1) % WIDTH]);
}

/* Stress always shares the marking, whether or not that is quicker. */
TEST_WITH(many_markers_lose_nothing, "CGC_MARKERS=8 CGC_STRESS=4M") {
    fill_table();
    collect();
    CHECK_EQ(thread_count(), 8);
    rewire(1000000);
    collect();
    check_table();
}

TEST_WITH(one_marker_means_no_thread, "CGC_MARKERS=1") {
    fill_table();
    collect();
    CHECK_EQ(thread_count(), 1);
}

static bool is_resident(uintptr_t address) {
    unsigned char state = 0;
    return mincore((void *)address, 1, &state) == 0 && state & 1;
}

/* How often the next 2 MiB of a growing heap was there before any block was. */
static size_t count_stretches_faulted_ahead(size_t most) {
    size_t count = 0;
    uintptr_t highest = 0;
    fill_table();
    collect();
    GC_expand_hp(256 * MIB);
    for (int stretch = 0; stretch < 50 && count < most; stretch++) {
        for (size_t bytes = 0; bytes < 2 * MIB; bytes += KIB) {
            uintptr_t block = (uintptr_t)GC_malloc(KIB - 1);
            highest = block > highest ? block : highest;
        }
        usleep(10000);
        count += is_resident((highest | (2 * MIB - 1)) + 1);
        CHECK(!is_resident((highest | (2 * MIB - 1)) + 1 + 4 * MIB));
    }
    check_table();
    return count;
}

TEST_WITH(an_idle_marker_faults_a_growing_heap_in_just_ahead, "CGC_MARKERS=2") {
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (madvise(page, 1, MADV_POPULATE_WRITE) != 0 || !is_resident((uintptr_t)page))
        check_skip("this kernel does not fault pages in on request");
    CHECK_EQ(count_stretches_faulted_ahead(5), 5);
}

TEST_WITH(without_markers_nothing_is_faulted_in_ahead, "CGC_MARKERS=1") {
    CHECK_EQ(count_stretches_faulted_ahead(1), 0);
}

TEST_WITH(a_child_gets_markers_of_its_own, "CGC_MARKERS=3") {
    fill_table();
    collect();
    pid_t child = fork();
    if (child == 0) {
        collect();
        collect();
        CHECK_EQ(thread_count(), 3); /* at once, since idle markers end */
        check_table();
        _exit(0);
    }
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

TEST_WITH(markers_do_not_keep_a_finished_program_running, "CGC_MARKERS=3") {
    fill_table();
    collect();
    CHECK_EQ(thread_count(), 3);
    pthread_exit(NULL);
}

TEST_WITH(marking_completes_when_the_worklist_cannot_grow, "CGC_MARKERS=1") {
    collect();
    GC_disable();
    /* A root that is scanned at once, so every block in it is queued together. */
    static struct link *in_data[WIDTH];
    table = in_data;
    for (size_t i = 0; i < WIDTH; i++)
        table[i] = new_link(i, new_link(~i, NULL));
    GC_enable();
    struct rlimit limit = {mapped_bytes() + 256 * KIB, RLIM_INFINITY};
    CHECK_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    collect();
    check_table();
}

static size_t procedure_calls;

static struct GC_ms_entry *count_call(GC_word *block, struct GC_ms_entry *top,
                                      struct GC_ms_entry *limit, GC_word environment) {
    (void)block, (void)limit, (void)environment;
    procedure_calls++;
    return top;
}

static NOINLINE hidden_pointer new_block_with_procedure(void) {
    unsigned kind = GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(count_call), 0), 0, 1);
    return hide(table = GC_generic_malloc(BLOCK_SIZE, (int)kind));
}

TEST_WITH(a_mark_procedure_is_not_called_on_a_dead_block, "CGC_STRESS=1M") {
    hidden_pointer block = new_block_with_procedure();
    collect();
    CHECK_EQ(procedure_calls, 1);
    table = NULL;
    await_cycle();
    CHECK(procedure_calls == 1 && !is_allocated(block));
}
