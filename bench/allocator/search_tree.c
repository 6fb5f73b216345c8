/* Inserts and removes string keys in a search tree. Most of the time goes on following pointers,
   so it shows how well the allocator places blocks. */
#include "../support/blocks.h"

struct node {
    struct node *side[2];
    unsigned char *key;
};

enum { KEY_PREFIX = sizeof(uint64_t) };

static void remove_node(struct node **place) {
    struct node *node = *place;
    free(node->key);
    if (node->side[0] && node->side[1]) {
        for (place = &node->side[1]; (*place)->side[0];)
            place = &(*place)->side[0];
        node->key = (*place)->key;
        node = *place;
    }
    *place = node->side[node->side[0] == NULL];
    free(node);
}

/* Removes the key if it is there and inserts it if not. Returns the depth of its place. */
static uint64_t toggle(struct node **place, unsigned char *key) {
    uint64_t depth = 0;
    for (; *place; depth++) {
        int order = memcmp(key, (*place)->key, KEY_PREFIX);
        if (order == 0) {
            remove_node(place);
            free(key);
            return depth;
        }
        place = &(*place)->side[order > 0];
    }
    *place = checked(malloc(sizeof **place));
    **place = (struct node){.key = key};
    return depth;
}

uint64_t workload(void) {
    uint64_t random = 4, sum = 0;
    size_t keys = scaled(100000);
    struct node *root = NULL;
    for (size_t left = scaled(1500000); left; left--) {
        uint64_t number = random_below(&random, keys);
        size_t size = KEY_PREFIX + number % 56;
        void *key = new_block(size, random_next(&number));
        sum = fold(sum, toggle(&root, key));
    }
    while (root)
        remove_node(&root);
    return sum;
}
