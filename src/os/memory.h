/* The system's pages, as opposed to the heap's. Every call keeps errno. */
#ifndef CGC_OS_MEMORY_H
#define CGC_OS_MEMORY_H

#include "base/basics.h"

#define HUGE_PAGE_SIZE MEGABYTES(2)

size_t system_page_size(void);
/* Asks the kernel, so that it cannot fault. */
bool memory_is_readable(uintptr_t address);
/* Gives pages back to the system; on success they read as zero. Fails unless they are whole. */
bool memory_discard(void *start, size_t size);
/* Zeroes a page or more, giving back the whole pages unless the program has locked them. */
void memory_zero_by_discarding(void *start, size_t size);
/* How many whole eighths of the huge page's worth of memory at `start` have been touched; -1 if
   that is not known. */
int memory_touched_eighths(void *start);
/* Faults pages in with one call, which is cheaper than touching each. False before Linux 5.14. */
bool memory_populate(void *start, size_t size);
void memory_prefer_huge_pages(void *start, size_t size);
void memory_refuse_huge_pages(void *start, size_t size);

/* The pages that lie wholly in a range. With none, the result may end before it starts. */
static inline struct range system_pages_within(struct range range) {
    size_t page = system_page_size();
    return (struct range){align_up(range.start, page), align_down(range.end, page)};
}

static inline void memory_discard_within(struct range range) {
    struct range pages = system_pages_within(range);
    if (pages.start < pages.end)
        memory_discard((void *)pages.start, pages.end - pages.start);
}

#endif
