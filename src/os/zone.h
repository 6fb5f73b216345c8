/* The part of the address space that holds the heap and everything known about it. It is never a
   root. Each region has a fixed start and is mapped in steps as it grows, so nothing is reserved
   and a table can be indexed directly. */
#ifndef CGC_OS_ZONE_H
#define CGC_OS_ZONE_H

#include "os/memory.h"

enum region {
    REGION_HEAP,
    REGION_META,
    REGION_PAGES,
    REGION_SPANS,
    REGION_UNREACHED,
    REGION_OLD,
    REGION_VERDICTS,
    REGION_FREE_PAGES,
    REGION_DIRTY_PAGES,
    REGION_THREADS,
    REGION_BACKLOG,
    REGION_COUNT
};

/* Chooses where the zone lies. Maps nothing. */
void zone_init(void);
void *region_start(enum region region);
/* Maps the first `size` bytes of the region, zeroed. Each region is grown under one lock. */
bool region_grow(enum region region, size_t size);
/* Lets the region, now and as it grows, hold machine code. Needs the lock that it grows under. */
bool region_set_executable(enum region region, bool executable);
bool zone_contains(uintptr_t address);

#endif
