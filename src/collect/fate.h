/* Asks and changes what a cycle is going to do with the block that holds an address. */
#ifndef CGC_COLLECT_FATE_H
#define CGC_COLLECT_FATE_H

#include "mark/marker.h"

/* Memory outside the heap counts as reached. */
enum fate { FATE_REACHED, FATE_UNREACHED, FATE_FREED };

static inline enum fate fate_of(const void *address) {
    struct block block;
    if (heap_find_block((uintptr_t)address, &block))
        return block_is_unreached(&block) ? FATE_UNREACHED : FATE_REACHED;
    return heap_contains((uintptr_t)address) ? FATE_FREED : FATE_REACHED;
}

/* Marks the block, if there is one, whatever the pointer rules say. */
static inline void keep_block(struct marker *marker, const void *address) {
    struct block block;
    if (heap_find_block((uintptr_t)address, &block))
        mark_block(marker, &block);
}

#endif
