/* Finalization by kind. */
#ifndef CGC_API_BOEHM_DISCLAIM_H
#define CGC_API_BOEHM_DISCLAIM_H

#include "collect/block_queue.h"

/* After marking: adds a call to `deferred` for each unreached block of a kind that has a disclaim
   procedure, and marks the block. The call frees it. */
void disclaim_select(struct marker *marker, struct block_queue *deferred);
/* Under the lock: whether such a call is waiting for `block`, and a way to cancel it. */
bool disclaim_is_pending(const void *block);
void disclaim_cancel(const void *block);

#endif
