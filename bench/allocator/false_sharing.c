/* Gives each of two threads a small block to free, after which they allocate counters and write
   to them often. It is slow if the allocator lets their counters share a cache line. */
#include "../support/blocks.h"

enum { THREADS = 2, WRITES = 200 };

static uint64_t *gifts[THREADS];

static uint64_t count(size_t index) {
    uint64_t sum = release(gifts[index]);
    for (size_t left = scaled(6000000); left; left--) {
        uint64_t *counter = new_block(sizeof *counter, 0);
        for (uint64_t i = 0; i < WRITES; i++)
            *(volatile uint64_t *)counter = left + i;
        sum += release(counter);
    }
    return sum;
}

uint64_t workload(void) {
    for (size_t i = 0; i < THREADS; i++)
        gifts[i] = new_block(sizeof(uint64_t), i);
    return run_threads(THREADS, count);
}
