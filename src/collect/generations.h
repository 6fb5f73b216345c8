/* Minor cycles: blocks that survived an earlier cycle count as marked, and only newer ones are
   judged. The old blocks are read straight through for pointers to the new, which is several times
   faster than tracing them and needs no write barrier. */
#ifndef CGC_COLLECT_GENERATIONS_H
#define CGC_COLLECT_GENERATIONS_H

#include "mark/marker.h"

/* Comes before any marking. Makes old the blocks that the sweep will leave; in a minor cycle, first
   marks those that are old already, without scanning them. True if any block is left to judge. */
bool generations_begin(const struct span *span, bool minor);
/* In a minor cycle: queues or streams the old blocks. */
void generations_scan_old(struct marker *marker, const struct span *span);

#endif
