/* The parts that finalizers, weak links and toggle references play in a cycle, in their order. */
#ifndef CGC_API_BOEHM_FINALIZATION_H
#define CGC_API_BOEHM_FINALIZATION_H

#include "mark/marker.h"

void finalization_start_cycle(void);
void finalization_mark_roots(struct marker *marker);
/* Once nothing more will be marked. */
void finalization_forget_dead(void);
/* Marks the blocks whose addresses the tables hold without keeping them alive. */
void finalization_mark_registered(struct marker *marker);
/* With no lock held: runs finalizers, or the notifier. */
void finalization_after_cycle(bool automatic);
/* With short pauses that runs them only for a while, and later allocations must go on with them. */
extern INTERNAL bool finalizers_are_overdue;
void finalization_run_overdue(void);

#endif
