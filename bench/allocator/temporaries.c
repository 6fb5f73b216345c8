/* Recurses as a parser does, with a few buffers in each call that are freed on the way out. */
#include "../support/blocks.h"

static uint64_t descend(unsigned depth, uint64_t *random) {
    size_t size = random_skewed_size(random, 16, 8);
    uint64_t *token = new_block(32, depth);
    uint64_t *text = new_block(size, size);
    uint64_t sum = release(token);
    for (int child = 0; depth && child < 3; child++) {
        uint64_t *result = new_block(48 + 16 * (size_t)child, descend(depth - 1, random));
        sum = fold(sum, release(result));
    }
    return sum + release(text);
}

uint64_t workload(void) {
    uint64_t random = 3, sum = 0;
    for (size_t left = scaled(2000); left; left--)
        sum = fold(sum, descend(8, &random));
    return sum;
}
