/* The slot sizes of small blocks. Class 0 stands for "not small". */
#ifndef CGC_HEAP_SIZE_CLASS_H
#define CGC_HEAP_SIZE_CLASS_H

#include "base/basics.h"

enum { GRANULE = 16, LARGEST_SMALL_SIZE = 32768, CLASS_COUNT = 61 };

struct size_class {
    uint32_t reciprocal; /* offset * reciprocal >> 32 is offset / size, within a span */
    uint16_t size;
    uint16_t slots; /* in a span */
    uint16_t pages;
};

struct size_classes {
    /* All zero until size_classes_init, which sends early calls to the slow path. */
    uint8_t by_granules[LARGEST_SMALL_SIZE / GRANULE + 1];
    struct size_class of[CLASS_COUNT];
};

extern INTERNAL struct size_classes size_classes;

void size_classes_init(void);

/* `size` is at most LARGEST_SMALL_SIZE. */
static inline size_t class_for(size_t size) {
    return size_classes.by_granules[(size + GRANULE - 1) / GRANULE];
}

/* Whether a block that is resized should stay where it is: it fits, and fills over half. */
static inline bool size_suits_slot(size_t size, size_t slot_size) {
    return size <= slot_size && (size > slot_size / 2 || slot_size == GRANULE);
}

#endif
