/* A cycle over malloc blocks, whose owners never promised to keep their pointers visible. */
#ifndef CGC_COLLECT_MALLOC_CYCLE_H
#define CGC_COLLECT_MALLOC_CYCLE_H

#include "collect/phases.h"

bool malloc_cycle_wanted(void);
extern INTERNAL phase *const malloc_cycle_phases[];

/* Call before a block with verdicts is freed or resized: the program still had a pointer to it. */
void malloc_cycle_note_use(const struct block *block);
/* Never reclaims this malloc block. It takes the block's arena lock. */
void malloc_cycle_keep(const struct block *block);
/* Reclaims no malloc block from now on. `reason` is shown in the statistics, and must last. True
   the first time. */
bool malloc_cycle_stop_reclaiming(const char *reason);

#endif
