/* Marking does not recurse: very long and very deep structures are marked on a small stack. */
#include "core/blocks.h"

enum { LIST_LENGTH = 50 * 1000 * 1000, TREE_DEPTH = 24, SMALL_STACK = 128 * KIB };

struct link {
    struct link *next;
};

struct tree {
    struct tree *left, *right;
};

static void run_on_small_stack(void *(*run)(void *)) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK_EQ(pthread_attr_setstacksize(&attributes, SMALL_STACK), 0);
    CHECK_EQ(pthread_create(&thread, &attributes, run, NULL), 0);
    join_thread(thread);
}

static void *mark_long_list(void *unused) {
    struct link *head = NULL;
    for (int i = 0; i < LIST_LENGTH; i++) {
        struct link *link = GC_malloc(sizeof *link);
        link->next = head;
        head = link;
    }
    collect();
    int length = 0;
    for (; head && GC_base(head); head = head->next)
        length++;
    CHECK_EQ(length, LIST_LENGTH);
    return unused;
}

static struct tree *new_tree(int depth) {
    struct tree *tree = GC_malloc(sizeof *tree);
    if (depth > 1)
        *tree = (struct tree){new_tree(depth - 1), new_tree(depth - 1)};
    return tree;
}

static int allocated_nodes(struct tree *tree) {
    return GC_base(tree) ? 1 + allocated_nodes(tree->left) + allocated_nodes(tree->right) : 0;
}

static void *mark_deep_tree(void *unused) {
    struct tree *tree = new_tree(TREE_DEPTH);
    collect();
    CHECK_EQ(allocated_nodes(tree), (1 << TREE_DEPTH) - 1);
    return unused;
}

TEST(a_list_of_fifty_million_nodes) {
    run_on_small_stack(mark_long_list);
}

TEST(a_tree_of_depth_24) {
    run_on_small_stack(mark_deep_tree);
}
