/* The parts that finalizers, weak links and toggle references play in a cycle, in their order. */
#ifndef CGC_API_BOEHM_FINALIZATION_H
#define CGC_API_BOEHM_FINALIZATION_H

#include "mark/marker.h"

void finalization_start_cycle(void);
void finalization_mark_roots(struct marker *marker);
/* Clears short links, and marks what finalizers need. */
void finalization_select(struct marker *marker);
/* Once nothing more will be marked. */
void finalization_forget_dead(void);
/* Marks the blocks whose addresses the tables hold without keeping them alive. */
void finalization_mark_registered(struct marker *marker);
/* With no lock held: runs finalizers, or the notifier. */
void finalization_after_cycle(void);

#endif
