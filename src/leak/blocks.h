/* The heap as a report sees it: blocks with the size that was asked for, and their stacks.
   Everything here needs the world stopped and the roots open. */
#ifndef CGC_LEAK_BLOCKS_H
#define CGC_LEAK_BLOCKS_H

#include "heap/heap.h"
#include "leak/depot.h"

struct checked_block {
    uintptr_t start;
    size_t size;
    stack_id stack;
    uint8_t kind;
    bool is_tracked; /* it came from malloc in leaks mode, and counts in reports */
    bool is_kept;    /* alive whatever points to it */
    bool is_lost;    /* tracked, and not reached by the last marking */
};

typedef void checked_block_visitor(void *context, const struct checked_block *block);
typedef void pointer_visitor(void *context, const struct checked_block *target, size_t offset);

/* The allocated block that `address` is in or just past, if any. The rest of its slot does not
 count. */
bool checked_block_at(uintptr_t address, struct checked_block *block);
/* Visits the allocated blocks in address order. */
void checked_blocks_visit(checked_block_visitor *visit, void *context);
/* Visits the blocks that `block` keeps alive, with the place of each pointer. Not reentrant. */
void checked_block_visit_pointers(const struct checked_block *block, pointer_visitor *visit,
                                  void *context);

/* A set of blocks: one bit for each place where one could start. */
struct block_set {
    uint64_t *bits;
    size_t size;
};

/* False without memory. */
bool block_set_init(struct block_set *set);
void block_set_free(struct block_set *set);

static inline bool block_set_has(const struct block_set *set, uintptr_t start) {
    return bitmap_test(set->bits, (start - heap.start) / GRANULE);
}

/* False if the block was in the set already. */
static inline bool block_set_add(struct block_set *set, uintptr_t start) {
    bool is_new = !block_set_has(set, start);
    bitmap_set(set->bits, (start - heap.start) / GRANULE);
    return is_new;
}

#endif
