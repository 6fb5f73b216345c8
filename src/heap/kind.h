/* A block's kind says how it is scanned and what ends its life. A span holds one kind. */
#ifndef CGC_HEAP_KIND_H
#define CGC_HEAP_KIND_H

#include "base/basics.h"

/* A cycle judges the blocks of one pool, and the other pools are roots to it. */
enum pool { POOL_COLLECTED, POOL_MALLOC, POOL_UNCOLLECTABLE, POOL_COUNT };

/* The first four have the numbers that Boehm's clients compile in. */
enum {
    KIND_ATOMIC,
    KIND_NORMAL,
    KIND_UNCOLLECTABLE,
    KIND_ATOMIC_UNCOLLECTABLE,
    KIND_MALLOC,
    BUILT_IN_KINDS,
    KIND_LIMIT = 32
};

struct marker;

struct kind {
    const char *name;
    enum pool pool;
    bool has_pointers;
    bool zeroed;
    bool scans_elsewhere; /* `scan` may read memory outside the block */
    /* Takes the place of scanning every word. Several markers may run it at once. */
    void (*scan)(struct marker *marker, unsigned kind, uintptr_t block, size_t size);
    /* Optional beside `scan`: takes any part of a run of one span's blocks. */
    void (*scan_part)(struct marker *marker, struct range part);
    /* With `scan_part`: for each size class a scan size that may stand in for `scan`, or 0. */
    uint16_t *windows;
};

extern INTERNAL struct kind kinds[KIND_LIMIT];

/* The new kind's number, or -1 if there are too many. */
int kind_add(const struct kind *kind);

#endif
