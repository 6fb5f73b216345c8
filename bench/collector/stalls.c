/* Grows a randomly linked graph of PARAMETER megabytes, then rewires it while making short-lived
   lists. It reads the clock after every step, and prints its longest steps. */
#include "../support/collected.h"

#include <stdio.h>
#include <time.h>

enum { EDGES = 4, VERTEX_BYTES = 48, LIST_LENGTH = 32, KEPT_STALLS = 1000, LEAST_STALL_NS = 50000 };

struct vertex {
    struct vertex *edges[EDGES];
    uint64_t label;
};

static uint64_t longest_ns[KEPT_STALLS + 1]; /* in falling order */

static void end_step(void) {
    static uint64_t started_ns;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    uint64_t length = started_ns ? now_ns - started_ns : 0;
    started_ns = now_ns;
    if (length < LEAST_STALL_NS)
        return;
    size_t rank = KEPT_STALLS;
    for (; rank && longest_ns[rank - 1] < length; rank--)
        longest_ns[rank] = longest_ns[rank - 1];
    longest_ns[rank] = length;
}

static struct vertex *new_vertex(struct vertex **index, size_t count, uint64_t *random) {
    struct vertex *vertex = new_object(sizeof *vertex);
    vertex->label = count;
    for (size_t edge = 0; count && edge < EDGES; edge++)
        vertex->edges[edge] = index[random_below(random, count)];
    return vertex;
}

uint64_t workload(void) {
    uint64_t random = 7, sum = 0;
    size_t count = scaled(parameter(400) * 1000000 / VERTEX_BYTES);
    struct vertex **index = new_object(count * sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        index[i] = new_vertex(index, i, &random);
        if (i % 16 == 0)
            end_step();
    }
    for (size_t left = count / 4; left; left--) {
        struct vertex *from = index[random_below(&random, count)];
        from->edges[left % EDGES] =
            left % 16 ? index[random_below(&random, count)] : new_vertex(index, count, &random);
        struct cell *list = NULL;
        for (size_t i = 0; i < LIST_LENGTH; i++)
            list = cons(from->label + i, list);
        sum = fold_list(sum, list);
        end_step();
    }
    printf("stalls");
    for (size_t rank = 1; rank <= KEPT_STALLS; rank *= 10)
        printf(" %.3f", (double)longest_ns[rank - 1] / 1e6);
    printf("\n");
    return sum;
}
