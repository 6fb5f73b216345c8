/* Chooses which parts of the heap get huge pages. */
#ifndef CGC_HEAP_HUGE_PAGES_H
#define CGC_HEAP_HUGE_PAGES_H

#include "base/basics.h"

/* Bytes [start, end) of the heap are about to be used. `dense` promises that they will all be
   written. Needs page_lock. */
void huge_pages_extend(size_t start, size_t end, bool dense);
/* Follows a call that may have taken pages, once page_lock has been released. */
void huge_pages_fault_in(void);

/* While the heap grows, an idle thread can fault it in one huge page ahead. `wake` rouses such a
   thread, which calls the other two functions; NULL says that there is none. */
void huge_pages_set_deputy(void (*wake)(void));
bool huge_pages_want_deputy(void);
void huge_pages_fault_ahead(void);

#endif
