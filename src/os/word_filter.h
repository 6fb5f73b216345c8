/* Picks out the words that fall in a range of values, as fast as the processor can. */
#ifndef CGC_OS_WORD_FILTER_H
#define CGC_OS_WORD_FILTER_H

#include "base/basics.h"

/* A whole number of aligned words. */
struct words {
    uintptr_t start;
    size_t size;
};

/* A filter may write this many entries past those that it returns. */
enum { FILTER_SLACK = 8 };
/* Several pieces need this many words of scratch each, and FILTER_SLACK more. One needs none. */
enum { SHORT_PIECE_WORDS = 8 };

/* Whole lines of a group of up to 64 slots. */
struct slot_lines {
    uintptr_t group;
    struct range offsets;
    uint64_t wanted;     /* a bit for each slot */
    uint32_t reciprocal; /* of their size; 0 for one slot of any size */
    size_t ahead;        /* the lines at this distance are prefetched */
};

/* Each stores the words that are in [low, low + extent), and returns the end of them. */
struct word_filters {
    uintptr_t *(*pieces)(const struct words *pieces, size_t count, uintptr_t low, size_t extent,
                         uintptr_t *found, uintptr_t *scratch);
    /* Of the wanted slots. It may read the others, and takes as long whichever they are. */
    uintptr_t *(*slots)(const struct slot_lines *lines, uintptr_t low, size_t extent,
                        uintptr_t *found);
};

const struct word_filters *word_filters_best(void);

#endif
