/* Lays out the size classes: 8 to each doubling up to 4 KiB, and 4 from there. */
#include "heap/size_class.h"

#include <string.h>

#include "heap/heap.h"

/* Any longer and a 32-bit reciprocal no longer divides exactly. */
enum { MOST_SPAN_PAGES = 8, FEWEST_SLOTS = 4 };

struct size_classes size_classes;

static size_t next_size(size_t size) {
    size_t doubling = (size_t)1 << highest_bit(size);
    return size + max_size(GRANULE, doubling / (size < 4096 ? 8 : 4));
}

static size_t span_pages(size_t size) {
    size_t pages = 1;
    while (pages < MOST_SPAN_PAGES && (pages * HEAP_PAGE_SIZE / size < FEWEST_SLOTS ||
                                       pages * HEAP_PAGE_SIZE % size > pages * HEAP_PAGE_SIZE / 32))
        pages++;
    return pages;
}

START_UP void size_classes_init(void) {
    size_t size = GRANULE, filled = 0;
    for (int index = 1; index < CLASS_COUNT; index++, size = next_size(size)) {
        size_t pages = span_pages(size);
        size_classes.of[index] = (struct size_class){
            .reciprocal = (uint32_t)(((uint64_t)1 << 32) / size + 1),
            .size = (uint16_t)size,
            .slots = (uint16_t)(pages * HEAP_PAGE_SIZE / size),
            .pages = (uint16_t)pages,
        };
        memset(size_classes.by_granules + filled, index, size / GRANULE + 1 - filled);
        filled = size / GRANULE + 1;
    }
}
