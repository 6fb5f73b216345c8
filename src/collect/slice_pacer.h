/* Decides how long the slices of a cycle are, and how much may be allocated between them. Needs
   cycle_lock. */
#ifndef CGC_COLLECT_SLICE_PACER_H
#define CGC_COLLECT_SLICE_PACER_H

#include "base/basics.h"

/* Whether the cycle that is starting is likely to need more than one slice. */
bool slices_begin(void);
/* How long the next slice may work; 0 if it must finish the cycle. */
uint64_t slices_length_ns(void);
/* After a slice that left the cycle open: sets when the next is due. */
void slices_plan_next(void);
void slices_end(void);
/* What the cycle's pool has gained since it began. The cycle cannot reclaim any of it. */
size_t slices_allocated_bytes(void);

#endif
