/* Replaces random blocks of 16 bytes to 64 KiB, most of them small, in a set that outgrows the
   processor cache. */
#include "../support/blocks.h"

uint64_t workload(void) {
    uint64_t random = 1, sum = 0;
    size_t count = scaled(100000);
    uint64_t **slots = new_slots(count);
    for (size_t left = scaled(16000000); left; left--)
        sum = fold(sum, replace_any(slots, count, random_skewed_size(&random, 16, 12), &random));
    return sum + release_slots(slots, count);
}
