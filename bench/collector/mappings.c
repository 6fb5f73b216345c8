/* Allocates short-lived lists in a process that also holds PARAMETER small mappings of its own,
   each of which a collector that looks for roots everywhere has to visit. */
#include "../support/collected.h"

#include <sys/mman.h>
#include <unistd.h>

uint64_t workload(void) {
    uint64_t sum = 0;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), count = scaled(parameter(1000));
    unsigned char *region = mmap(NULL, 2 * count * page, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (region == MAP_FAILED)
        fail("cannot reserve the mappings");
    /* The inaccessible pages in between stop the kernel from merging them. */
    for (size_t i = 0; i < count; i++) {
        if (mprotect(region + 2 * i * page, page, PROT_READ | PROT_WRITE))
            fail("too many mappings");
        region[2 * i * page] = 1;
    }
    for (size_t left = scaled(30000); left; left--) {
        struct cell *list = NULL;
        for (size_t i = 0; i < 1000; i++)
            list = cons(left + i, list);
        sum = fold_list(sum, list);
    }
    return sum;
}
