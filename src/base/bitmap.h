/* Arrays of bits. */
#ifndef CGC_BASE_BITMAP_H
#define CGC_BASE_BITMAP_H

#include "base/basics.h"

typedef uint64_t word_pair __attribute__((vector_size(16), aligned(8), may_alias));

static inline bool bitmap_test(const uint64_t *map, size_t bit) {
    return map[bit / 64] >> (bit % 64) & 1;
}

static inline void bitmap_set(uint64_t *map, size_t bit) {
    map[bit / 64] |= (uint64_t)1 << (bit % 64);
}

static inline void bitmap_clear(uint64_t *map, size_t bit) {
    map[bit / 64] &= ~((uint64_t)1 << (bit % 64));
}

/* Clears a bit in a map that other threads change too. True if this call did it. */
static inline bool bitmap_take(uint64_t *map, size_t bit) {
    uint64_t mask = (uint64_t)1 << (bit % 64);
    return (LOAD_RELAXED(map[bit / 64]) & mask) &&
           (__atomic_fetch_and(&map[bit / 64], ~mask, __ATOMIC_RELAXED) & mask);
}

/* How many bits are set, in an even number of words up to 30. */
static inline size_t bitmap_count(const uint64_t *map, size_t words) {
    word_pair by_byte = {0, 0};
    for (size_t word = 0; word < words; word += 2) {
        word_pair bits = *(const word_pair *)(map + word);
        bits -= bits >> 1 & 0x5555555555555555;
        bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
        by_byte += (bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f;
    }
    by_byte = (by_byte & 0x00ff00ff00ff00ff) + (by_byte >> 8 & 0x00ff00ff00ff00ff);
    return (by_byte[0] + by_byte[1]) * 0x0001000100010001 >> 48;
}

/* Gives bits [start, end) a value, and returns how many changed. */
static inline size_t bitmap_fill(uint64_t *map, size_t start, size_t end, bool value) {
    size_t changed = 0;
    for (; start < end; start = align_down(start, 64) + 64) {
        uint64_t wrong = value ? ~map[start / 64] : map[start / 64];
        wrong &= low_bits(end - start) << (start % 64);
        map[start / 64] ^= wrong;
        changed += count_bits(wrong);
    }
    return changed;
}

/* The first bit in [start, end) that has `value`, or `end`. */
static inline size_t bitmap_find(const uint64_t *map, size_t start, size_t end, bool value) {
    for (; start < end; start = align_down(start, 64) + 64) {
        uint64_t matching = (value ? map[start / 64] : ~map[start / 64]) >> (start % 64);
        if (matching)
            return min_size(start + lowest_bit(matching), end);
    }
    return end;
}

/* One past the last bit in [start, end) that has `value`, or `start`. */
static inline size_t bitmap_find_last(const uint64_t *map, size_t start, size_t end, bool value) {
    for (; end > start; end = align_down(end - 1, 64)) {
        size_t word = (end - 1) / 64;
        uint64_t matching = (value ? map[word] : ~map[word]) & low_bits(end - word * 64);
        if (matching)
            return max_size(word * 64 + highest_bit(matching) + 1, start);
    }
    return start;
}

#endif
