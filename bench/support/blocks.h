/* What the allocator workloads share: blocks that carry a stamp, which is read back when they are
   freed, so that blocks that overlap spoil the checksum. */
#ifndef BENCH_BLOCKS_H
#define BENCH_BLOCKS_H

#include "workload.h"

/* `size` is at least 8. */
static inline uint64_t *new_block(size_t size, uint64_t stamp) {
    uint64_t *block = checked(malloc(size));
    *block = stamp;
    return block;
}

/* Frees the block, if any, and returns its stamp. */
static inline uint64_t release(uint64_t *block) {
    if (!block)
        return 0;
    uint64_t stamp = *block;
    free(block);
    return stamp;
}

static inline uint64_t **new_slots(size_t count) {
    return checked(calloc(count, sizeof(void *)));
}

/* Frees the slots and their blocks, and returns the sum of the stamps. */
static inline uint64_t release_slots(uint64_t **slots, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += release(slots[i]);
    free(slots);
    return sum;
}

/* Frees the block in a random slot and puts a new one there. Returns the old stamp. */
static inline uint64_t replace_any(uint64_t **slots, size_t count, size_t size, uint64_t *random) {
    uint64_t **slot = &slots[random_below(random, count)];
    uint64_t stamp = release(*slot);
    *slot = new_block(size, size);
    return stamp;
}

#endif
