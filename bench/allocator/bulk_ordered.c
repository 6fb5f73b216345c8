/* Builds a long list of nodes in three sizes, then frees it from the oldest node on, many times. */
#include "../support/blocks.h"

struct node {
    struct node *next;
    uint64_t value;
};

uint64_t workload(void) {
    static const size_t sizes[] = {24, 48, 24, 80};
    uint64_t sum = 0;
    size_t count = scaled(500000);
    for (size_t round = 0; round < 40; round++) {
        struct node *list = NULL, **tail = &list;
        for (size_t i = 0; i < count; i++) {
            struct node *node = checked(malloc(sizes[i % 4]));
            *node = (struct node){.value = round + i};
            *tail = node;
            tail = &node->next;
        }
        for (struct node *next; list; list = next) {
            next = list->next;
            sum = fold(sum, list->value);
            free(list);
        }
    }
    return sum;
}
