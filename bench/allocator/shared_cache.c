/* PARAMETER threads store values of 64 bytes to 256 KiB in one cache, each through an aligned
   scratch buffer, and free the value that was there, whoever made it. */
#include "../support/blocks.h"

static uint64_t **values;
static size_t count;

static uint64_t serve(size_t index) {
    uint64_t random = 11 + index, sum = 0;
    for (size_t left = scaled(6000000) / parameter(4); left; left--) {
        size_t size = random_skewed_size(&random, 64, 12);
        void *scratch = checked(aligned_alloc(64, (size + 63) / 64 * 64));
        uint64_t *value = memcpy(checked(malloc(size)), memset(scratch, 1, size), size);
        free(scratch);
        *value = size;
        uint64_t **slot = &values[random_below(&random, count)];
        sum += release(__atomic_exchange_n(slot, value, __ATOMIC_ACQ_REL));
    }
    return sum;
}

uint64_t workload(void) {
    count = scaled(30000);
    values = new_slots(count);
    uint64_t sum = run_threads(parameter(4), serve);
    return sum + release_slots(values, count);
}
