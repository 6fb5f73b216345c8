/* Threads change one object graph at random, and the heap is compared with a model of it. The
   model names nodes by number, so it keeps nothing alive. For a long run:
   GRAPH_SEED=7 GRAPH_SECONDS=600 tests/core/random_graph the_heap_matches_the_model */
#include "pauses/ballast.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { THREADS = 4, ROOTS = 512, EDGES = 3, STEPS = 10000, ROUNDS = 6, MAX_NODES = 1 << 18 };
enum { PINS = 64, HAND_SIZE = 8 };

struct node {
    uint32_t number;
    char *edges[EDGES]; /* each points somewhere inside its target */
    char filling[];
};

struct model_edge {
    uint32_t number; /* 0 for no edge */
    uint32_t offset;
};

struct model_node {
    hidden_pointer address; /* where it was last seen; 0 if the number is not in use */
    size_t hash;            /* 0 if it has not been asked for */
    uint32_t filling_size;
    struct model_edge edges[EDGES];
    bool may_move, reached;
};

/* Allocation happens outside the lock, so cycles stop threads in the middle of any change. */
static pthread_mutex_t graph_lock = PTHREAD_MUTEX_INITIALIZER;
static char *global_roots[ROOTS], **roots = global_roots;
static struct model_edge model_roots[ROOTS];
static struct model_node model[MAX_NODES];
static uint32_t last_number;

/* NULL unless movable objects are mixed in: a node with filling, and one that is all pointers. */
static const cgc_layout *filled_layout, *bare_layout;
/* The nodes that cgc_pin holds, which need no other root. */
static uint32_t pinned[PINS];
static size_t moves_seen;

/* A place that holds a pointer, with its counterpart in the model. */
struct place {
    char **pointer;
    struct model_edge *edge;
};

/* Pointers that a thread holds on its stack. */
struct hand {
    char *pointers[HAND_SIZE];
    struct model_edge edges[HAND_SIZE];
};

static struct hand *hands[THREADS];
/* A requested cycle ends one that is running in slices. */
static int steps_between_requests = 1000;

static struct node *checked_node(char *pointer, struct model_edge edge) {
    struct node *node = GC_base(pointer);
    struct model_node *expected = &model[edge.number];
    CHECK_EQ(node, pointer - edge.offset);
    CHECK_EQ(node->number, edge.number);
    CHECK(is_filled(node->filling, STAMP + edge.number % 16, expected->filling_size));
    CHECK(!expected->hash || cgc_identity_hash(pointer) == expected->hash);
    CHECK(expected->may_move || hide(node) == expected->address);
    moves_seen += hide(node) != expected->address;
    expected->address = hide(node);
    return node;
}

static struct place random_place(unsigned *seed) {
    int root = rand_r(seed) % ROOTS;
    struct place place = {&roots[root], &model_roots[root]};
    while (place.edge->number && rand_r(seed) % 32) {
        struct node *node = checked_node(*place.pointer, *place.edge);
        int edge = rand_r(seed) % EDGES;
        place = (struct place){&node->edges[edge], &model[node->number].edges[edge]};
    }
    return place;
}

static void copy_edge(struct place to, struct place from) {
    *to.pointer = *from.pointer;
    *to.edge = *from.edge;
}

/* Leaves no copy behind, so that the marker can only find each pointer at its new place. */
static void swap_edges(struct place one, struct place other) {
    char *pointer;
    struct model_edge edge;
    copy_edge((struct place){&pointer, &edge}, one);
    copy_edge(one, other);
    copy_edge(other, (struct place){&pointer, &edge});
}

/* In any thread's hand, or failing that in the graph. */
static struct place random_held_place(unsigned *seed) {
    struct hand *hand = hands[rand_r(seed) % THREADS];
    int finger = rand_r(seed) % HAND_SIZE;
    if (!hand)
        return random_place(seed);
    if (hand->edges[finger].number)
        checked_node(hand->pointers[finger], hand->edges[finger]);
    return (struct place){&hand->pointers[finger], &hand->edges[finger]};
}

static uint32_t unused_number(void) {
    for (int tried = 0; tried < MAX_NODES; tried++) {
        last_number = last_number % (MAX_NODES - 1) + 1;
        if (!model[last_number].address)
            return last_number;
    }
    FAIL("the model is full");
}

/* In place of a node that was pinned earlier. */
static void pin_node(struct node *node, unsigned *seed) {
    uint32_t *entry = &pinned[rand_r(seed) % PINS];
    if (*entry) {
        model[*entry].may_move = true;
        cgc_unpin(reveal(model[*entry].address));
    }
    CHECK_EQ(cgc_pin(node), 0);
    *entry = node->number;
    model[*entry].may_move = false;
}

static void insert_node(struct node *node, uint32_t filling_size, bool movable, unsigned *seed) {
    uint32_t number = node->number = unused_number();
    model[number] = (struct model_node){
        .address = hide(node), .filling_size = filling_size, .may_move = movable};
    if (movable && rand_r(seed) % 4 == 0)
        model[number].hash = cgc_identity_hash(node);
    if (movable && rand_r(seed) % 16 == 0)
        pin_node(node, seed);
    memset(node->filling, STAMP + number % 16, filling_size);
    struct place place = random_place(seed);
    copy_edge((struct place){&node->edges[0], &model[number].edges[0]}, place);
    *place.edge = (struct model_edge){number, rand_r(seed) % (sizeof *node + filling_size)};
    *place.pointer = (char *)node + place.edge->offset;
}

static void take_step(unsigned *seed) {
    uint32_t filling_size = rand_r(seed) % (rand_r(seed) % 256 ? 200 : 100000);
    bool movable = filled_layout && rand_r(seed) % 16;
    if (movable && rand_r(seed) % 3 == 0)
        filling_size = 0;
    struct node *node = !movable       ? GC_malloc(sizeof *node + filling_size)
                        : filling_size ? cgc_new_array(filled_layout, filling_size)
                                       : cgc_new(bare_layout);
    CHECK(is_filled(node, 0, sizeof *node + filling_size));
    int choice = rand_r(seed) % 1000;
    int request = rand_r(seed) % steps_between_requests;
    if (request == 0)
        GC_gcollect();
    if (request < 4 && movable)
        cgc_compact();

    pthread_mutex_lock(&graph_lock);
    if (choice < 600) {
        insert_node(node, filling_size, movable, seed);
    } else {
        char *null = NULL;
        struct model_edge none = {0, 0};
        struct place from = choice < 800 ? random_place(seed) : (struct place){&null, &none};
        copy_edge(random_place(seed), from);
    }
    swap_edges(random_held_place(seed), choice % 4 ? random_place(seed) : random_held_place(seed));
    pthread_mutex_unlock(&graph_lock);
    if (choice >= 900)
        GC_free(node);
}

static void exchange_hand(struct hand *old, struct hand *new) {
    pthread_mutex_lock(&graph_lock);
    struct hand **entry = hands;
    while (*entry != old)
        entry++;
    *entry = new;
    pthread_mutex_unlock(&graph_lock);
}

static void *mutate(void *seed) {
    struct hand hand = {0};
    exchange_hand(NULL, &hand);
    for (int step = 0; step < STEPS; step++)
        take_step(seed);
    exchange_hand(&hand, NULL);
    return NULL;
}

/* Checks every node that the model reaches, and marks it in the model. Returns their size. */
static size_t check_reachable_nodes(void) {
    /* Nothing is allocated meanwhile, so nothing moves. */
    static struct {
        hidden_pointer pointer;
        struct model_edge edge;
    } pending[MAX_NODES * EDGES + ROOTS + PINS];
    size_t count = 0, bytes = 0;
    for (int root = 0; root < ROOTS; root++) {
        pending[count].pointer = hide(roots[root]);
        pending[count++].edge = model_roots[root];
    }
    for (int pin = 0; pin < PINS; pin++) {
        pending[count].pointer = model[pinned[pin]].address;
        pending[count].edge.number = pinned[pin];
        pending[count].edge.offset = 0;
        count += pinned[pin] != 0;
    }
    while (count--) {
        char *pointer = reveal(pending[count].pointer);
        uint32_t number = pending[count].edge.number;
        CHECK_EQ(!pointer, !number);
        struct node *node = number ? checked_node(pointer, pending[count].edge) : NULL;
        if (!node || model[number].reached)
            continue;
        model[number].reached = true;
        bytes += GC_size(node);
        for (int edge = 0; edge < EDGES; edge++) {
            pending[count].pointer = hide(node->edges[edge]);
            pending[count++].edge = model[number].edges[edge];
        }
    }
    return bytes;
}

/* Drops from the model the nodes that it did not reach, and checks that the heap did the same. */
static void check_unreachable_nodes(void) {
    size_t unreachable = 0, retained = 0;
    for (uint32_t number = 1; number < MAX_NODES; number++) {
        if (model[number].address && !model[number].reached) {
            struct node *node = reveal(model[number].address);
            unreachable++;
            retained += GC_base(node) == node && node->number == number;
            model[number].address = 0;
        }
        model[number].reached = false;
    }
    /* A conservative collector may keep a few. */
    CHECK_THAT(retained, <, unreachable / 10);
}

static long number_from_environment(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 0) : 0;
}

static void run_rounds(void) {
    unsigned seed = number_from_environment("GRAPH_SEED");
    time_t end = time(NULL) + number_from_environment("GRAPH_SECONDS");
    printf("seed %u\n", seed);
    fflush(stdout);
    for (int round = 0; round < ROUNDS || time(NULL) < end; round++) {
        pthread_t threads[THREADS];
        unsigned seeds[THREADS];
        for (int i = 0; i < THREADS; i++) {
            seeds[i] = rand_r(&seed);
            threads[i] = start_thread(mutate, &seeds[i]);
        }
        for (int i = 0; i < THREADS; i++)
            join_thread(threads[i]);
        /* Starting afresh now and then bounds the graph, and shows that all of it can go. */
        if (round % ROUNDS == ROUNDS - 1) {
            memset(roots, 0, sizeof global_roots);
            memset(model_roots, 0, sizeof model_roots);
        }
        scrub_stack();
        GC_gcollect();
        /* A dead node that has moved is not found at its address, but it would count here. */
        CHECK_LE(current_stats().live_bytes, check_reachable_nodes() * 5 / 4 + MIB / 2);
        check_unreachable_nodes();
    }
}

TEST(the_heap_matches_the_model) {
    run_rounds();
}

TEST_WITH(the_heap_matches_the_model_under_stress, "CGC_STRESS=256K") {
    run_rounds();
}

static void run_mixed_rounds(void) {
    size_t offsets[] = {offsetof(struct node, edges[0]), offsetof(struct node, edges[1]),
                        offsetof(struct node, edges[2]), offsetof(struct node, number)};
    filled_layout = cgc_layout_array(cgc_layout_new(sizeof(struct node), offsets, EDGES),
                                     cgc_layout_new(1, NULL, 0));
    bare_layout = cgc_layout_new(sizeof(struct node), offsets, EDGES + 1);
    /* Global roots would pin an object in nearly every span. */
    roots = cgc_new_array(cgc_layout_array(NULL, cgc_layout_new(8, (size_t[]){0}, 1)), ROOTS);
    run_rounds();
    printf("%zu moves seen\n", moves_seen);
    CHECK_GE(moves_seen, 100);
}

TEST(movable_pinned_and_conservative_nodes_match_the_model) {
    run_mixed_rounds();
}

TEST_WITH(movable_pinned_and_conservative_nodes_match_the_model_under_stress, "CGC_STRESS=256K") {
    run_mixed_rounds();
}

static void run_in_slices(void (*run)(void)) {
    require_tracking();
    steps_between_requests = 20000;
    run();
    struct cgc_stats stats = current_stats();
    printf("%zu cycles in %zu slices\n", stats.collections, stats.pauses);
    CHECK_GE(stats.pauses, stats.collections + 20);
}

TEST_WITH(the_heap_matches_the_model_in_slices, "CGC_PAUSE_MS=1 CGC_STRESS=16K") {
    run_in_slices(run_rounds);
}

TEST_WITH(mixed_nodes_match_the_model_in_slices, "CGC_PAUSE_MS=1 CGC_STRESS=16K") {
    run_in_slices(run_mixed_rounds);
}
