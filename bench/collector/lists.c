/* Maps, splits and merges immutable lists of half a million cells, which no marker can share
   out or prefetch. */
#include "../support/collected.h"

static struct cell *map_reversed(const struct cell *list) {
    struct cell *result = NULL;
    for (; list; list = list->next)
        result = cons((list->value * 2654435761U + 12345) >> 7 & 0xffffff, result);
    return result;
}

static struct cell *with_parity(const struct cell *list, uint64_t parity) {
    struct cell *result = NULL;
    for (; list; list = list->next)
        if (list->value % 2 == parity)
            result = cons(list->value, result);
    return result;
}

/* Copies until one list ends, and shares the rest of the other. */
static struct cell *merge(struct cell *first, struct cell *second) {
    struct cell *result = NULL, **tail = &result;
    while (first && second) {
        struct cell **least = first->value < second->value ? &first : &second;
        *tail = cons((*least)->value, NULL);
        tail = &(*tail)->next;
        *least = (*least)->next;
    }
    *tail = first ? first : second;
    return result;
}

uint64_t workload(void) {
    uint64_t random = 6, sum = 0;
    struct cell *list = NULL;
    for (size_t left = scaled(500000); left; left--)
        list = cons(random_below(&random, 1 << 24), list);
    for (int round = 0; round < 12; round++) {
        list = map_reversed(list);
        list = merge(with_parity(list, 0), with_parity(list, 1));
        sum = fold_list(sum, list);
    }
    return sum;
}
