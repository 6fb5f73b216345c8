/* The system calls that ask about pages and give advice on them. */
#include "os/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool advise(void *start, size_t size, int advice) {
    int saved_errno = errno;
    bool done = madvise(start, size, advice) == 0;
    errno = saved_errno;
    return done;
}

size_t system_page_size(void) {
    return getauxval(AT_PAGESZ);
}

/* The call reads its argument before it finds that it was asked to do nothing meaningful. */
bool memory_is_readable(uintptr_t address) {
    int saved_errno = errno;
    uintptr_t word = align_down(address, sizeof word);
    bool is_readable = syscall(SYS_rt_sigprocmask, -1, word, NULL, sizeof word) && errno == EINVAL;
    errno = saved_errno;
    return is_readable;
}

/* The kernel would round the size up, into whatever comes next. */
bool memory_discard(void *start, size_t size) {
    return size % system_page_size() == 0 && advise(start, size, MADV_DONTNEED);
}

void memory_zero_by_discarding(void *start, size_t size) {
    struct range pages = system_pages_within(range_of(start, size));
    if (!memory_discard((void *)pages.start, pages.end - pages.start))
        pages.start = pages.end;
    memset(start, 0, pages.start - (uintptr_t)start);
    memset((void *)pages.end, 0, (uintptr_t)start + size - pages.end);
}

int memory_touched_eighths(void *start) {
    unsigned char resident[HUGE_PAGE_SIZE / KILOBYTES(4)];
    size_t pages = HUGE_PAGE_SIZE / system_page_size(), touched = 0;
    int saved_errno = errno;
    bool known = mincore(start, HUGE_PAGE_SIZE, resident) == 0;
    errno = saved_errno;
    for (size_t page = 0; known && page < pages; page++)
        touched += resident[page] & 1;
    return known ? (int)(8 * touched * system_page_size() / HUGE_PAGE_SIZE) : -1;
}

bool memory_populate(void *start, size_t size) {
    return advise(start, size, MADV_POPULATE_WRITE);
}

void memory_prefer_huge_pages(void *start, size_t size) {
    advise(start, size, MADV_HUGEPAGE);
}

void memory_refuse_huge_pages(void *start, size_t size) {
    advise(start, size, MADV_NOHUGEPAGE);
}
