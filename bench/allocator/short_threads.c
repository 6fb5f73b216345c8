/* Starts thousands of threads, four at a time. Each allocates a little and leaves some of its
   blocks for the main thread to free. */
#include "../support/blocks.h"

enum { THREADS = 4, BLOCKS = 300 };

static uint64_t **results[THREADS];
static size_t wave;

static uint64_t do_job(size_t index) {
    uint64_t random = wave * THREADS + index, sum = 0;
    results[index] = new_slots(BLOCKS);
    for (size_t left = 4 * (size_t)BLOCKS; left; left--)
        sum += replace_any(results[index], BLOCKS, random_skewed_size(&random, 16, 8), &random);
    return sum;
}

uint64_t workload(void) {
    uint64_t sum = 0;
    for (wave = scaled(1500); wave; wave--) {
        sum = fold(sum, run_threads(THREADS, do_job));
        for (size_t i = 0; i < THREADS; i++)
            sum += release_slots(results[i], BLOCKS);
    }
    return sum;
}
