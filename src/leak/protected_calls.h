/* `free` and `realloc` in protect mode. A call that is wrong is reported and does no harm. Reach
   these by tail calls. */
#ifndef CGC_LEAK_PROTECTED_CALLS_H
#define CGC_LEAK_PROTECTED_CALLS_H

#include "base/basics.h"

/* Whether a pointer outside the heap may be one of glibc's blocks, from a call that bypassed us. */
bool may_be_from_glibc(void);

/* `pointer` is not NULL, and may be anything else. */
void protected_free(void *pointer);
void *protected_resize(void *pointer, size_t size);

#endif
