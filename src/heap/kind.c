/* The table of kinds. */
#include "heap/kind.h"

struct kind kinds[KIND_LIMIT] = {
    [KIND_ATOMIC] = {"atomic", POOL_COLLECTED, false, .zeroed = false},
    [KIND_NORMAL] = {"normal", POOL_COLLECTED, true, .zeroed = true},
    [KIND_UNCOLLECTABLE] = {"uncollectable", POOL_UNCOLLECTABLE, true, .zeroed = true},
    [KIND_ATOMIC_UNCOLLECTABLE] = {"atomic uncollectable", POOL_UNCOLLECTABLE, false,
                                   .zeroed = false},
    [KIND_MALLOC] = {"malloc", POOL_MALLOC, true, .zeroed = false},
};

int kind_add(const struct kind *kind) {
    static int count = BUILT_IN_KINDS;
    int number = ADD_RELAXED(count, 1) - 1;
    if (number >= KIND_LIMIT)
        return -1;
    kinds[number] = *kind;
    return number;
}
