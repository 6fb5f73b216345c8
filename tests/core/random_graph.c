/* Threads change one object graph at random, and the heap is compared with a model of it. The
   model names nodes by number, so it keeps nothing alive. For a long run:
   GRAPH_SEED=7 GRAPH_SECONDS=600 tests/core/random_graph the_heap_matches_the_model */
#include "core/blocks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { THREADS = 4, ROOTS = 512, EDGES = 3, STEPS = 10000, ROUNDS = 6, MAX_NODES = 1 << 18 };

struct node {
    uint32_t number;
    char *edges[EDGES]; /* each points somewhere inside its target */
    char filling[];
};

struct model_node {
    hidden_pointer address; /* 0 if the number is not in use */
    uint32_t filling_size;
    uint32_t edges[EDGES]; /* 0 for no edge */
    bool reached;
};

/* Allocation happens outside the lock, so cycles stop threads in the middle of any change. */
static pthread_mutex_t graph_lock = PTHREAD_MUTEX_INITIALIZER;
static char *roots[ROOTS];
static uint32_t model_roots[ROOTS];
static struct model_node model[MAX_NODES];
static uint32_t last_number;

/* A place that holds a pointer, with its counterpart in the model. */
struct place {
    char **pointer;
    uint32_t *number;
};

static struct node *checked_node(char *pointer, uint32_t number) {
    struct node *node = GC_base(pointer);
    CHECK_EQ(hide(node), model[number].address);
    CHECK_EQ(node->number, number);
    CHECK(is_filled(node->filling, STAMP + number % 16, model[number].filling_size));
    return node;
}

static struct place random_place(unsigned *seed) {
    int root = rand_r(seed) % ROOTS;
    struct place place = {&roots[root], &model_roots[root]};
    while (*place.number && rand_r(seed) % 32) {
        struct node *node = checked_node(*place.pointer, *place.number);
        int edge = rand_r(seed) % EDGES;
        place = (struct place){&node->edges[edge], &model[node->number].edges[edge]};
    }
    return place;
}

static void copy_edge(struct place to, struct place from) {
    *to.pointer = *from.pointer;
    *to.number = *from.number;
}

static uint32_t unused_number(void) {
    for (int tried = 0; tried < MAX_NODES; tried++) {
        last_number = last_number % (MAX_NODES - 1) + 1;
        if (!model[last_number].address)
            return last_number;
    }
    FAIL("the model is full");
}

static void insert_node(struct node *node, uint32_t filling_size, unsigned *seed) {
    uint32_t number = node->number = unused_number();
    model[number] = (struct model_node){.address = hide(node), .filling_size = filling_size};
    memset(node->filling, STAMP + number % 16, filling_size);
    struct place place = random_place(seed);
    copy_edge((struct place){&node->edges[0], &model[number].edges[0]}, place);
    *place.pointer = (char *)node + rand_r(seed) % (sizeof *node + filling_size);
    *place.number = number;
}

static void take_step(unsigned *seed) {
    uint32_t filling_size = rand_r(seed) % (rand_r(seed) % 256 ? 200 : 100000);
    struct node *node = GC_malloc(sizeof *node + filling_size);
    CHECK(is_filled(node, 0, sizeof *node + filling_size));
    int choice = rand_r(seed) % 1000;
    if (choice == 0)
        GC_gcollect();

    pthread_mutex_lock(&graph_lock);
    if (choice < 600) {
        insert_node(node, filling_size, seed);
    } else {
        char *null = NULL;
        uint32_t none = 0;
        struct place from = choice < 800 ? random_place(seed) : (struct place){&null, &none};
        copy_edge(random_place(seed), from);
    }
    pthread_mutex_unlock(&graph_lock);
    if (choice >= 900)
        GC_free(node);
}

static void *mutate(void *seed) {
    for (int step = 0; step < STEPS; step++)
        take_step(seed);
    return NULL;
}

/* Checks every node that the model reaches, and marks it in the model. */
static void check_reachable_nodes(void) {
    static uint32_t pending[MAX_NODES * EDGES + ROOTS];
    memcpy(pending, model_roots, sizeof model_roots);
    for (size_t count = ROOTS; count;) {
        uint32_t number = pending[--count];
        if (!number || model[number].reached)
            continue;
        model[number].reached = true;
        struct node *node = checked_node(reveal(model[number].address), number);
        for (int edge = 0; edge < EDGES; edge++) {
            uint32_t target = pending[count++] = model[number].edges[edge];
            CHECK_EQ(GC_base(node->edges[edge]), target ? reveal(model[target].address) : NULL);
        }
    }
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
            memset(roots, 0, sizeof roots);
            memset(model_roots, 0, sizeof model_roots);
        }
        scrub_stack();
        GC_gcollect();
        check_reachable_nodes();
        check_unreachable_nodes();
    }
}

TEST(the_heap_matches_the_model) {
    run_rounds();
}

TEST_WITH(the_heap_matches_the_model_under_stress, "CGC_STRESS=256K") {
    run_rounds();
}
