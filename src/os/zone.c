/* Places and maps the zone. Every call keeps errno. */
#include "os/zone.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define AMPLE_ROOM ((size_t)1 << 46)

static struct {
    uintptr_t start;
    size_t unit;       /* the room for each region, but */
    size_t heap_units; /* the heap has this many */
    size_t mapped[REGION_COUNT];
    int extra_access[REGION_COUNT];
} zone;

/* Just above the middle of the address space: the kernel maps from the top down or from a third
   up, programs load at two thirds, and runtimes that pick random addresses keep to the lower half.
   Bits 32 to 39 make a byte that UTF-8 never has, so text does not look like a pointer. */
START_UP void zone_init(void) {
    uintptr_t random_bytes = getauxval(AT_RANDOM);
    uintptr_t middle = (uintptr_t)1 << highest_bit(random_bytes);
    uint64_t seed[2];
    memcpy(seed, (const void *)random_bytes, sizeof seed);
    /* These bytes are also libc's canary and pointer guard: mix them, and use few of the bits. */
    uint64_t random = (seed[0] ^ seed[1]) * 0x9e3779b97f4a7c15 >> 48;
    /* Up to eight units hide where the heap is; in a small address space it needs them itself. */
    size_t room = min_size(middle, AMPLE_ROOM), step = room >> 14;
    zone.unit = room >> 6;
    zone.heap_units = room < AMPLE_ROOM ? 8 : 1;
    zone.start = middle + random % (8 / zone.heap_units) * zone.unit + 0xf5 * step +
                 random / 8 * (step >> 10);
    zone.start = align_down(zone.start, HUGE_PAGE_SIZE);
}

START_UP void *region_start(enum region region) {
    size_t units = region == REGION_HEAP ? 0 : region + zone.heap_units - 1;
    return (void *)(zone.start + units * zone.unit);
}

/* Many systems give huge pages unasked. The heap asks where they pay; with larger base pages they
   are 32 or 512 MiB, which is too much for a table as well. */
static void refuse_huge_pages(enum region region, void *start, size_t size) {
    if (region == REGION_HEAP || system_page_size() > KILOBYTES(4))
        memory_refuse_huge_pages(start, size);
}

bool region_grow(enum region region, size_t size) {
    size_t mapped = zone.mapped[region];
    if (size <= mapped)
        return true;
    if (size >= zone.unit * (region == REGION_HEAP ? zone.heap_units : 1))
        return false;
    size_t added = align_up(size, KILOBYTES(64)) - mapped;
    char *wanted = (char *)region_start(region) + mapped;
    int saved_errno = errno;
    /* A hint and not MAP_FIXED, which would replace whatever was there. */
    void *got = mmap(wanted, added, PROT_READ | PROT_WRITE | zone.extra_access[region],
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (got == wanted) {
        zone.mapped[region] += added;
        refuse_huge_pages(region, got, added);
    } else if (got != MAP_FAILED) {
        munmap(got, added);
    }
    errno = saved_errno;
    return got == wanted;
}

bool region_set_executable(enum region region, bool executable) {
    int saved_errno = errno, extra = executable ? PROT_EXEC : 0;
    bool done = !zone.mapped[region] || mprotect(region_start(region), zone.mapped[region],
                                                 PROT_READ | PROT_WRITE | extra) == 0;
    if (done)
        zone.extra_access[region] = extra;
    errno = saved_errno;
    return done;
}

bool zone_contains(uintptr_t address) {
    size_t units = (address - zone.start) / zone.unit;
    size_t region = units < zone.heap_units ? REGION_HEAP : units - zone.heap_units + 1;
    return region < REGION_COUNT && address - (uintptr_t)region_start(region) < zone.mapped[region];
}
