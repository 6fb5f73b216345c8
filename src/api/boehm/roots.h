/* The roots of a cycle over GC_* blocks: Boehm's, or the wide ones that include malloc memory. */
#ifndef CGC_API_BOEHM_ROOTS_H
#define CGC_API_BOEHM_ROOTS_H

#include "api/boehm/layer.h"

/* True in libgc.so.1. */
extern INTERNAL bool boehm_roots_by_default;

/* Before a cycle: tells the core which to use. */
void boehm_roots_choose(void);
/* Marks from those that the core leaves out. */
void boehm_roots_mark(struct marker *marker);

#endif
