/* Keeps the newest 100,000 records of a log, and frees the oldest without having read it. */
#include "../support/blocks.h"

uint64_t workload(void) {
    uint64_t random = 23;
    size_t count = scaled(100000);
    uint64_t **slots = new_slots(count);
    for (size_t round = 0; round < 300; round++)
        for (size_t i = 0; i < count; i++) {
            free(slots[i]);
            slots[i] = new_block(random_size(&random, 16, 4), round + i);
        }
    return release_slots(slots, count);
}
