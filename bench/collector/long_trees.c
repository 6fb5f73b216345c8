/* Keeps a forest of four-way trees, built from the root down, and regrows random branches, so
   that most nodes live through several collections before they die. */
#include "../support/collected.h"

enum { FANOUT = 4, HEIGHT = 6, BRANCH_HEIGHT = 3 };

struct node {
    struct node *children[FANOUT];
    uint64_t weight;
};

static void grow(struct node **place, unsigned height, uint64_t *random) {
    struct node *node = *place = new_object(sizeof *node);
    node->weight = random_below(random, 1000);
    for (size_t i = 0; height && i < FANOUT; i++)
        grow(&node->children[i], height - 1, random);
}

static uint64_t weigh(const struct node *node) {
    uint64_t weight = node->weight;
    for (size_t i = 0; i < FANOUT && node->children[i]; i++)
        weight += weigh(node->children[i]);
    return weight;
}

uint64_t workload(void) {
    uint64_t random = 1, sum = 0;
    size_t trees = scaled(128);
    struct node **forest = new_object(trees * sizeof(void *));
    for (size_t i = 0; i < trees; i++)
        grow(&forest[i], HEIGHT, &random);
    for (size_t left = scaled(130000); left; left--) {
        struct node **place = &forest[random_below(&random, trees)];
        for (unsigned height = HEIGHT; height > BRANCH_HEIGHT; height--)
            place = &(*place)->children[random_below(&random, FANOUT)];
        grow(place, BRANCH_HEIGHT, &random);
    }
    for (size_t i = 0; i < trees; i++)
        sum = fold(sum, weigh(forest[i]));
    return sum;
}
