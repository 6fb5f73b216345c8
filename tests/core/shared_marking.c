/* Markers that work together must reach exactly what one alone would, in a graph with every shape
   that takes its own way through them: lists, trees, wide tables, spans of several pages, interior
   pointers, and blocks with a bitmap or a procedure. */
#include "core/blocks.h"

#include <cgc/gc/gc_mark.h>
#include <cgc/gc/gc_typed.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NODES = 120000, ROOTS = 30000, ROUNDS = 6, NONE = -1 };
/* Stale words may keep a few; with three links each, such a node leads to few others. */
enum { MOST_KEPT_BY_CHANCE = NODES / 200 };

struct node {
    size_t number;
    char *links[3];
};

static struct {
    hidden_pointer address;
    int links[3];
    bool is_reached;
} model[NODES];

static char **volatile roots;
static int root_numbers[ROOTS], unvisited[NODES];
static int kind_with_procedure;
static GC_descr bitmap;
static bool a_helper_has_scanned;

static struct GC_ms_entry *mark_links(GC_word *block, struct GC_ms_entry *top,
                                      struct GC_ms_entry *limit, GC_word environment) {
    (void)environment;
    if (gettid() != getpid())
        __atomic_store_n(&a_helper_has_scanned, true, __ATOMIC_RELAXED);
    /* Every way in which a procedure can change marks. */
    GC_clear_mark_bit(block);
    GC_set_mark_bit(block);
    GC_push_all(block + 1, block + 2);
    GC_push_all_eager(block + 2, block + 3);
    return GC_MARK_AND_PUSH((void *)block[3], top, limit, (void **)&block[3]);
}

static int below(int bound) {
    return (int)(random() % bound);
}

static struct node *new_node(void) {
    int sort = below(2000);
    if (sort < 200 && kind_with_procedure)
        return GC_generic_malloc(sizeof(struct node), kind_with_procedure);
    if (sort < 400)
        return GC_malloc_explicitly_typed(sizeof(struct node), bitmap);
    return GC_malloc(sizeof(struct node) + (sort == 400 ? 100000 : sort < 410 ? 7000 : below(64)));
}

static char *pointer_to(int number) {
    return number == NONE ? NULL : (char *)reveal(model[number].address) + (below(4) ? 0 : 24);
}

static void set_link(int from, size_t link, int to) {
    model[from].links[link] = to;
    ((struct node *)reveal(model[from].address))->links[link] = pointer_to(to);
}

/* Makes a node wherever the last was lost, and joins them up with the old ones both ways. */
static NOINLINE void regrow(void) {
    GC_disable();
    for (int i = 0; i < NODES; i++) {
        if (model[i].is_reached)
            continue;
        struct node *node = new_node();
        CHECK(node);
        node->number = (size_t)i;
        model[i].address = hide(node);
    }
    for (int i = 0; i < NODES; i++) {
        if (model[i].is_reached && below(8))
            continue;
        bool in_list = i < NODES / 8, in_tree = !in_list && i < NODES / 4;
        set_link(i, 0, in_list ? i + 1 : in_tree ? 2 * i : NONE);
        set_link(i, 1, in_tree ? 2 * i + 1 : NONE);
        set_link(i, 2, in_list || below(2) ? NONE : NODES / 4 + below(NODES / 4 * 3));
    }
    for (int i = 0; i < ROOTS; i++)
        roots[i] = pointer_to(root_numbers[i] = i ? below(NODES) : 0);
    GC_enable();
}

static size_t reach(int number, size_t count) {
    if (number == NONE || model[number].is_reached)
        return count;
    model[number].is_reached = true;
    unvisited[count] = number;
    return count + 1;
}

static void mark_model(void) {
    size_t count = 0;
    for (int i = 0; i < NODES; i++)
        model[i].is_reached = false;
    for (int i = 0; i < ROOTS; i++)
        count = reach(root_numbers[i], count);
    while (count) {
        const int *links = model[unvisited[--count]].links;
        count = reach(links[0], reach(links[1], reach(links[2], count)));
    }
}

/* Returns how many lost nodes are still allocated. */
static NOINLINE size_t check_model(void) {
    size_t lost = 0, kept = 0;
    for (int i = 0; i < NODES; i++) {
        lost += !model[i].is_reached;
        if (!model[i].is_reached)
            kept += is_allocated(model[i].address);
        else
            CHECK(is_allocated(model[i].address) &&
                  ((struct node *)reveal(model[i].address))->number == (size_t)i);
    }
    CHECK_GE(lost, 20 * MOST_KEPT_BY_CHANCE);
    return kept;
}

/* Stress always shares the marking, and follows a full cycle with a minor one. */
static void check_rounds(size_t markers) {
    srandom((unsigned)markers);
    bitmap = GC_make_descriptor(&(GC_word){0xe}, 4);
    roots = GC_malloc(ROOTS * sizeof *roots);
    for (int round = 0; round < ROUNDS; round++) {
        regrow();
        mark_model();
        await_cycle();
        check_model();
        collect();
        CHECK_LE(check_model(), MOST_KEPT_BY_CHANCE);
        CHECK_EQ(thread_count(), markers);
    }
    CHECK(kind_with_procedure || current_stats().minor_collections >= ROUNDS - 1);
}

TEST_WITH(two_markers_reach_what_the_model_does, "CGC_MARKERS=2 CGC_STRESS=1M") {
    check_rounds(2);
}

TEST_WITH(five_markers_reach_what_the_model_does, "CGC_MARKERS=5 CGC_STRESS=1M") {
    check_rounds(5);
}

TEST_WITH(the_most_markers_reach_what_the_model_does, "CGC_MARKERS=64 CGC_STRESS=1M") {
    check_rounds(64);
}

TEST_WITH(markers_share_blocks_with_a_procedure, "CGC_MARKERS=3 CGC_STRESS=1M") {
    GC_word procedure = GC_MAKE_PROC(GC_new_proc(mark_links), 0);
    kind_with_procedure = (int)GC_new_kind(GC_new_free_list(), procedure, 0, 1);
    check_rounds(3);
    for (int cycle = 0; cycle < 2000 && !a_helper_has_scanned; cycle++)
        collect();
    CHECK(a_helper_has_scanned);
}
