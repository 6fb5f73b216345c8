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

/* Stores each word of the pieces that is in [low, low + extent); returns the end of them. */
typedef uintptr_t *word_filter(const struct words *pieces, size_t count, uintptr_t low,
                               size_t extent, uintptr_t *found, uintptr_t *scratch);

word_filter *word_filter_best(void);

/* The builtin asks only to read on baseline x86-64, though every processor accepts this. */
static inline void prefetch_for_writing(const void *address) {
#ifdef __x86_64__
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

#endif
