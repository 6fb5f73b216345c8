/* Builds, walks and drops complete binary trees of several depths beside one that stays. */
#include "../support/collected.h"

struct tree {
    struct tree *left, *right;
};

static struct tree *build(unsigned depth) {
    struct tree *left = depth ? build(depth - 1) : NULL;
    struct tree *right = depth ? build(depth - 1) : NULL;
    struct tree *tree = new_object(sizeof *tree);
    tree->left = left;
    tree->right = right;
    return tree;
}

static uint64_t count(const struct tree *tree) {
    return tree->left ? 1 + count(tree->left) + count(tree->right) : 1;
}

uint64_t workload(void) {
    unsigned lasting_depth = 63 - __builtin_clzll(scaled(1 << 16));
    struct tree *lasting = build(lasting_depth);
    uint64_t sum = 0;
    for (unsigned depth = 4; depth <= 16; depth += 4)
        for (size_t left = scaled((4 << 20) >> depth); left; left--)
            sum = fold(sum, count(build(depth)));
    return fold(sum, count(lasting));
}
