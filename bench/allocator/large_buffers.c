/* Replaces buffers of 128 KiB to 16 MiB at random, and writes to every page of each. */
#include "../support/blocks.h"

uint64_t workload(void) {
    uint64_t random = 7, sum = 0;
    size_t count = scaled(24);
    uint64_t **buffers = new_slots(count);
    for (size_t left = scaled(1500); left; left--) {
        uint64_t **slot = &buffers[random_below(&random, count)];
        size_t size = random_size(&random, 128 * KIB, 7);
        sum = fold(sum, release(*slot));
        *slot = new_block(size, size);
        touch_pages((unsigned char *)*slot, size, (unsigned char)left);
    }
    return sum + release_slots(buffers, count);
}
