/* The part that finalizers play during a cycle and after it. */
#ifndef CGC_API_BOEHM_FINALIZATION_H
#define CGC_API_BOEHM_FINALIZATION_H

#include "mark/marker.h"

/* Marks the blocks that the tables of finalizers, weak links and toggle references name. */
void finalization_mark_registered(struct marker *marker);
/* With no lock held: runs finalizers, or the notifier. */
void finalization_after_cycle(bool automatic);
/* With short pauses that runs them only for a while, and later allocations must go on with them. */
extern INTERNAL bool finalizers_are_overdue;
void finalization_run_overdue(void);

#endif
