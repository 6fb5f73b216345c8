/* Allocates many small blocks, then frees them all in a random order, many times. */
#include "../support/blocks.h"

uint64_t workload(void) {
    uint64_t random = 2, sum = 0;
    size_t count = scaled(300000);
    for (size_t round = 0; round < 16; round++) {
        uint64_t **slots = new_slots(count);
        for (size_t i = 0; i < count; i++) {
            size_t other = random_below(&random, i + 1);
            slots[i] = slots[other];
            slots[other] = new_block(random_size(&random, 16, 3), round + i);
        }
        sum = fold(sum, release_slots(slots, count));
    }
    return sum;
}
