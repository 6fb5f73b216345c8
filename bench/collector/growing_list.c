/* Builds one long list amid garbage of the same size, so that its cells lie at uneven steps. */
#include "../support/collected.h"

uint64_t workload(void) {
    uint64_t random = 18, sum = 0;
    struct cell *list = NULL;
    for (size_t left = scaled(4000000); left; left--) {
        list = cons(left, list);
        for (size_t dropped = random_below(&random, 3); dropped; dropped--)
            sum = fold(sum, cons(dropped, list)->value);
    }
    return fold_list(sum, list);
}
