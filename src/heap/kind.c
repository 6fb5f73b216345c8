/* The table of kinds. */
#include "heap/kind.h"

struct kind kinds[KIND_LIMIT] = {
    [KIND_ATOMIC] = {"atomic", POOL_COLLECTED, false, false, NULL},
    [KIND_NORMAL] = {"normal", POOL_COLLECTED, true, true, NULL},
    [KIND_UNCOLLECTABLE] = {"uncollectable", POOL_UNCOLLECTABLE, true, true, NULL},
    [KIND_ATOMIC_UNCOLLECTABLE] = {"atomic uncollectable", POOL_UNCOLLECTABLE, false, false, NULL},
    [KIND_MALLOC] = {"malloc", POOL_MALLOC, true, false, NULL},
};

int kind_add(const struct kind *kind) {
    static int count = BUILT_IN_KINDS;
    int number = ADD_RELAXED(count, 1) - 1;
    if (number >= KIND_LIMIT)
        return -1;
    kinds[number] = *kind;
    return number;
}
