/* Places and maps the zone. Every call keeps errno. */
#include "os/zone.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static struct {
    uintptr_t start;
    size_t region_capacity;
    size_t mapped[REGION_COUNT];
    int extra_access[REGION_COUNT];
} zone;

/* Just above the middle of the address space: the kernel maps from the top down or from a third
   up, programs load at two thirds, and runtimes that pick random addresses keep to the lower half.
   Bits 32 to 39 make a byte that UTF-8 never has, so text does not look like a pointer. */
void zone_init(void) {
    uintptr_t random_bytes = getauxval(AT_RANDOM);
    uintptr_t middle = (uintptr_t)1 << highest_bit(random_bytes);
    uint64_t seed[2];
    memcpy(seed, (const void *)random_bytes, sizeof seed);
    /* These bytes are also libc's canary and pointer guard: mix them, and use few of the bits. */
    uint64_t random = (seed[0] ^ seed[1]) * 0x9e3779b97f4a7c15 >> 48;
    size_t step = middle >> 14;
    zone.region_capacity = middle >> 6;
    zone.start = middle + random % 8 * zone.region_capacity + 0xf5 * step +
                 align_down(random / 8 * (step >> 10), HUGE_PAGE_SIZE);
}

void *region_start(enum region region) {
    return (void *)(zone.start + region * zone.region_capacity);
}

bool region_grow(enum region region, size_t size) {
    size_t mapped = zone.mapped[region];
    if (size <= mapped)
        return true;
    if (size >= zone.region_capacity)
        return false;
    size_t added = align_up(size, KILOBYTES(64)) - mapped;
    char *wanted = (char *)region_start(region) + mapped;
    int saved_errno = errno;
    /* A hint and not MAP_FIXED, which would replace whatever was there. */
    void *got = mmap(wanted, added, PROT_READ | PROT_WRITE | zone.extra_access[region],
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (got == wanted)
        zone.mapped[region] += added;
    else if (got != MAP_FAILED)
        munmap(got, added);
    errno = saved_errno;
    return got == wanted;
}

bool region_set_executable(enum region region, bool executable) {
    int saved_errno = errno, extra = executable ? PROT_EXEC : 0;
    bool done =
        mprotect(region_start(region), zone.mapped[region], PROT_READ | PROT_WRITE | extra) == 0;
    if (done)
        zone.extra_access[region] = extra;
    errno = saved_errno;
    return done;
}

bool zone_contains(uintptr_t address) {
    size_t region = (address - zone.start) / zone.region_capacity;
    return region < REGION_COUNT &&
           (address - zone.start) % zone.region_capacity < zone.mapped[region];
}

size_t system_page_size(void) {
    return getauxval(AT_PAGESZ);
}

static bool advise(void *start, size_t size, int advice) {
    int saved_errno = errno;
    bool done = madvise(start, size, advice) == 0;
    errno = saved_errno;
    return done;
}

bool memory_discard(void *start, size_t size) {
    return advise(start, size, MADV_DONTNEED);
}

bool memory_is_filled(void *start) {
    unsigned char resident[HUGE_PAGE_SIZE / KILOBYTES(4)];
    size_t pages = HUGE_PAGE_SIZE / system_page_size(), touched = 0;
    int saved_errno = errno;
    bool known = mincore(start, HUGE_PAGE_SIZE, resident) == 0;
    errno = saved_errno;
    for (size_t page = 0; known && page < pages; page++)
        touched += resident[page] & 1;
    return touched >= pages - pages / 8;
}

void memory_prefer_huge_pages(void *start, size_t size) {
    advise(start, size, MADV_HUGEPAGE);
}
