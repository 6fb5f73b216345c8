/* Finalization at exit, as Java runtimes want it. */
#ifndef GC_JAVAXFC_H
#define GC_JAVAXFC_H

#include "gc.h"

CGC_BEGIN_C

/* Runs every registered finalizer, reachable or not, until none is left. */
void GC_finalize_all(void);

CGC_END_C

#endif
