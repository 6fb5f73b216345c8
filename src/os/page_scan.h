/* The PAGEMAP_SCAN request of Linux 6.7, from linux/fs.h, which is older on many systems. */
#ifndef CGC_OS_PAGE_SCAN_H
#define CGC_OS_PAGE_SCAN_H

#include <stdint.h>
#include <sys/ioctl.h>

struct scan_request {
    uint64_t size, flags, start, end, walk_end, found, found_capacity, most_pages;
    uint64_t inverted, all_of, any_of, reported;
};

struct scan_result {
    uint64_t start, end, categories;
};

#define SCAN_PAGES _IOWR('f', 16, struct scan_request)

enum { SCAN_PROTECTS = 1 << 0, SCAN_NEEDS_TRACKING = 1 << 1 };
enum {
    IS_WRITTEN = 1 << 1,
    IS_FILE = 1 << 2,
    IS_PRESENT = 1 << 3,
    IS_SWAPPED = 1 << 4,
    IS_ZERO_PAGE = 1 << 5
};

#endif
