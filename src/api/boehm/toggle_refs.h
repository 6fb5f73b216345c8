/* References that a callback of the program makes strong or weak before each cycle. */
#ifndef CGC_API_BOEHM_TOGGLE_REFS_H
#define CGC_API_BOEHM_TOGGLE_REFS_H

#include "collect/address_table.h"
#include "mark/marker.h"

/* The flags of each entry are its GC_ToggleRefStatus. Needs cycle_lock, as do the rest. */
extern INTERNAL struct address_table toggle_refs;

void toggle_refs_start_cycle(void);
void toggle_refs_mark_strong(struct marker *marker);
/* Once nothing more will be marked. */
void toggle_refs_forget_dead(void);

#endif
