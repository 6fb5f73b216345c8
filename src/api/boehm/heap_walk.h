/* Visits GC_* blocks, during a cycle or while the program runs. */
#ifndef CGC_API_BOEHM_HEAP_WALK_H
#define CGC_API_BOEHM_HEAP_WALK_H

#include "heap/heap.h"

/* Visits the blocks of the kinds whose bits are set. Needs cycle_lock. */
typedef void block_visitor(const struct block *block, void *context);
void visit_blocks(uint64_t kind_bits, block_visitor *visit, void *context);
#define EVERY_GC_KIND (~((uint64_t)1 << KIND_MALLOC))

#endif
