/* What a cycle does for the debugging allocator and for GC_find_leak. */
#ifndef CGC_API_BOEHM_DEBUG_BLOCKS_H
#define CGC_API_BOEHM_DEBUG_BLOCKS_H

#include "collect/block_queue.h"

/* After marking: adds a report to `deferred` for each damaged or leaked block, and marks it. */
void debug_blocks_inspect(struct marker *marker, struct block_queue *deferred);
/* Whether any such report has been made. */
bool debug_blocks_reported(void);

#endif
