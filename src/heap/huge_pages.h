/* Chooses which parts of the heap get huge pages. */
#ifndef CGC_HEAP_HUGE_PAGES_H
#define CGC_HEAP_HUGE_PAGES_H

#include "base/basics.h"

/* The heap is about to be used up to `end` bytes. `dense` promises that the new part will all be
   written. Needs page_lock. */
void huge_pages_extend(size_t end, bool dense);

#endif
