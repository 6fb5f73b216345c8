/* Lets a minor cycle pass over old data that has not changed. A page that was write-protected at a
   moment when every block was old, or would be, points to no young block for as long as it stays
   so. The world is stopped for all of this. */
#ifndef CGC_COLLECT_STABLE_PAGES_H
#define CGC_COLLECT_STABLE_PAGES_H

#include "mark/marker.h"

/* At the start of every cycle. Finds the pages that are still protected, if `wanted`. */
void stable_pages_find(bool wanted);
bool page_is_stable(size_t page);
/* Whether protection has paid lately, so that allocation should keep off spans that are nearly
   full. */
bool stable_pages_pay(void);

/* A cycle in slices protects written pages again. It reports them here: to the first before blocks
   are made unreached, and to the second after. A range has a word to spare on each side. */
void stable_pages_forget(void *unused, uintptr_t start, uintptr_t end);
void stable_pages_note_written(uintptr_t start, uintptr_t end);

/* After the sweep, before a minor cycle: chooses the pages that are worth protecting, if any. It
   protects them if the program has not run during this cycle. False if the deadline came first. */
bool stable_pages_choose(struct marker *marker);
/* Otherwise: whether a page that the cycle has protected should stay so. */
bool page_stays_protected(size_t page);

#endif
