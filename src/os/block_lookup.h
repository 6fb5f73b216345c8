/* The arithmetic of finding blocks, for many words at once, on processors with wide vectors. */
#ifndef CGC_OS_BLOCK_LOOKUP_H
#define CGC_OS_BLOCK_LOOKUP_H

#include "os/word_filter.h"

enum { TABLE_PAGE_SHIFT = 14, TABLE_SPAN_MARKS = 1024, TABLE_DISPLACEMENTS = 4096 };

struct block_table {
    uintptr_t start;
    /* 16 bytes for each page: 32 bits each of reciprocal and first page, then 16 each of slot size
       and scan size. Bits 1 and 2 of that are no part of it, and count words to skip first. */
    const void *pages;
    const uint64_t *displacements; /* a bit for each valid offset; NULL if all are */
};

enum { MOST_TARGETS = 768, TARGET_ROOM = MOST_TARGETS + FILTER_SLACK };

struct targets {
    /* Words that point into the table's pages. Locating turns each into its block's offset from
       the table's start, above 16 bits of scan size. */
    _Alignas(64) uintptr_t words[TARGET_ROOM];
    size_t mark_bytes[TARGET_ROOM]; /* in a bitmap with TABLE_SPAN_MARKS bits for each page */
    uint8_t mark_bits[TARGET_ROOM]; /* a mask for that byte; 0 if the word does not count */
};

/* Spans that start in the same few pages stay together, as do the blocks that were made in them. */
enum { SHARE_SHIFT = 1, SHARE_FACTOR = 0x61c88647 };

/* Deals the spans out into `count` shares, in no pattern that a program's blocks would follow. */
static ALWAYS_INLINE size_t share_of(size_t first_page, size_t count) {
    return (uint32_t)((first_page >> SHARE_SHIFT) * SHARE_FACTOR) * count >> 32;
}

struct share {
    size_t number, count;
};

/* A step that is NULL is no quicker with this processor's vectors. */
struct block_lookup {
    void (*locate)(const struct block_table *table, struct targets *targets, size_t count);
    /* Keeps the targets whose mark is set in the bitmap, and returns how many. */
    size_t (*weed)(const uint8_t *bitmap, struct targets *targets, size_t count);
    /* Stores the contents of the blocks that have any and whose mark_bits are not 0, and returns
       the end of them. It may write FILTER_SLACK more. */
    struct words *(*collect)(uintptr_t start, struct targets *targets, size_t count,
                             struct words *contents);
    /* Before locating: keeps the words of one share, and returns how many. The rest go to `others`,
       where it may write FILTER_SLACK more. */
    size_t (*keep_share)(const struct block_table *table, struct targets *targets, size_t count,
                         struct share share, uintptr_t *others);
};

/* NULL if this processor has no such vectors. */
const struct block_lookup *block_lookup_vectored(void);

#endif
