/* Four threads replace buffers of 32 KiB to 1 MiB, and use only the start of each. */
#include "../support/blocks.h"

static uint64_t replace_buffers(size_t index) {
    enum { BUFFERS = 32 };
    uint64_t random = index, sum = 0;
    uint64_t **slots = new_slots(BUFFERS);
    for (size_t left = scaled(1500000); left; left--)
        sum = fold(sum, replace_any(slots, BUFFERS, random_size(&random, 32 * KIB, 5), &random));
    return sum + release_slots(slots, BUFFERS);
}

uint64_t workload(void) {
    return run_threads(4, replace_buffers);
}
