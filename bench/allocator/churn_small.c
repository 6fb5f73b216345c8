/* Replaces random blocks of 8 to 256 bytes on PARAMETER threads, each with a set of its own. */
#include "../support/blocks.h"

static uint64_t churn(size_t index) {
    uint64_t random = index, sum = 0;
    size_t count = scaled(4000);
    uint64_t **slots = new_slots(count);
    for (size_t left = scaled(45000000) / parameter(1); left; left--)
        sum = fold(sum, replace_any(slots, count, 8 + random_below(&random, 249), &random));
    return sum + release_slots(slots, count);
}

uint64_t workload(void) {
    return parameter(1) > 1 ? run_threads(parameter(1), churn) : churn(0);
}
