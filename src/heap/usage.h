/* How many bytes each pool holds, and how many it may hold before a cycle is due. */
#ifndef CGC_HEAP_USAGE_H
#define CGC_HEAP_USAGE_H

#include <sys/single_threaded.h>

#include "heap/kind.h"

struct pool_usage {
    /* Arenas report in batches, so this lags a little and can be below zero. */
    _Alignas(64) ptrdiff_t bytes;
    ptrdiff_t budget;
};

extern INTERNAL struct pool_usage usage[POOL_COUNT];

static inline void usage_add(enum pool pool, ptrdiff_t bytes) {
    if (__libc_single_threaded)
        usage[pool].bytes += bytes;
    else
        ADD_RELAXED(usage[pool].bytes, bytes);
}

static inline bool usage_over_budget(enum pool pool, size_t more) {
    return LOAD_RELAXED(usage[pool].bytes) + (ptrdiff_t)more > LOAD_RELAXED(usage[pool].budget);
}

#endif
