/* Keeps a large graph with random edges, and answers queries on it with short-lived lists. */
#include "../support/collected.h"

enum { EDGES = 4, LIST_LENGTH = 200 };

struct vertex {
    struct vertex *edges[EDGES];
    uint64_t label;
};

/* The first edges form a ring, so every vertex stays reachable once the index is gone. */
static struct vertex *build(size_t count, uint64_t *random) {
    struct vertex **index = new_object(count * sizeof(void *));
    for (size_t i = 0; i < count; i++)
        index[i] = new_object(sizeof(struct vertex));
    for (size_t i = 0; i < count; i++) {
        index[i]->label = i;
        index[i]->edges[0] = index[(i + 1) % count];
        for (size_t edge = 1; edge < EDGES; edge++)
            index[i]->edges[edge] = index[random_below(random, count)];
    }
    return index[0];
}

uint64_t workload(void) {
    uint64_t random = 5, sum = 0;
    struct vertex *at = build(scaled(600000), &random);
    for (size_t left = scaled(40000); left; left--) {
        struct cell *answer = NULL;
        for (size_t i = 0; i < LIST_LENGTH; i++) {
            if (i % 32 == 0)
                at = at->edges[random_below(&random, EDGES)];
            answer = cons(at->label + i, answer);
        }
        sum = fold_list(sum, answer);
    }
    return sum;
}
