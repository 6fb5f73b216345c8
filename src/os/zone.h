/* The part of the address space that holds the heap and everything known about it. It is never a
   root. Each region has a fixed start and is mapped in steps as it grows, so nothing is reserved
   and a table can be indexed directly. */
#ifndef CGC_OS_ZONE_H
#define CGC_OS_ZONE_H

#include "base/basics.h"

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

#define HUGE_PAGE_SIZE MEGABYTES(2)

/* Chooses where the zone lies. Maps nothing. */
void zone_init(void);
void *region_start(enum region region);
/* Maps the first `size` bytes of the region, zeroed. Each region is grown under one lock. */
bool region_grow(enum region region, size_t size);
/* Lets the region, now and as it grows, hold machine code. Needs the lock that it grows under. */
bool region_set_executable(enum region region, bool executable);
bool zone_contains(uintptr_t address);

size_t system_page_size(void);
/* Asks the kernel, so that it cannot fault. */
bool memory_is_readable(uintptr_t address);
/* Gives pages back to the system; on success they read as zero. Fails unless they are whole. */
bool memory_discard(void *start, size_t size);
/* Whether nearly all of the huge page's worth of memory at `start` has been touched. */
bool memory_is_filled(void *start);
/* Faults pages in with one call, which is cheaper than touching each. False before Linux 5.14. */
bool memory_populate(void *start, size_t size);
void memory_prefer_huge_pages(void *start, size_t size);

#endif
