/* Lets a minor cycle pass over old data that has not changed. A page that is write-protected as a
   cycle ends, when every block is old, points to no young block for as long as it stays so. The
   world is stopped for all of this. */
#ifndef CGC_COLLECT_STABLE_PAGES_H
#define CGC_COLLECT_STABLE_PAGES_H

#include "heap/heap.h"

/* At the start of every cycle. Finds the pages that are still protected, if `wanted`. */
void stable_pages_find(bool wanted);
bool page_is_stable(size_t page);
/* Whether protection has paid lately, so that allocation should keep off spans that are nearly
   full. */
bool stable_pages_pay(void);
/* At the end of a cycle that ran in one stop, before a minor one. Protects the pages that seem
   worth it, if any; `scanned_bytes` is what the cycle cost. */
void stable_pages_protect(size_t scanned_bytes);

#endif
