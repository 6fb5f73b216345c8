/* A cache starts small. It may grow where that saves trips to the heap, within an allowance. */
#ifndef CGC_ALLOC_ALLOWANCE_H
#define CGC_ALLOC_ALLOWANCE_H

#include "base/basics.h"

struct allowance {
    size_t used;
    size_t heap_bytes; /* when it was first drawn on */
    unsigned trips;
    bool is_busy;
    uint64_t timed_at;
};

/* Counts a trip to the heap. */
void allowance_note_trip(struct allowance *allowance);
/* False if trips are too few to matter, or if this thread, or all together, may cache no more. */
bool allowance_draw(struct allowance *allowance, size_t bytes);
void allowance_repay(struct allowance *allowance, size_t bytes);
/* The heap has grown meanwhile, so what the cache holds may be wanted for other sizes. */
bool allowance_is_recalled(const struct allowance *allowance);

#endif
