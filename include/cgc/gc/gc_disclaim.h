/* Finalization by kind: no registration for each block, no ordering and no resurrection. */
#ifndef GC_DISCLAIM_H
#define GC_DISCLAIM_H

#include "gc.h"

CGC_BEGIN_C

/* Called under the lock for each unreachable block of a kind, which may be one that was never
   handed out. A non-zero result keeps the block until the next cycle. */
typedef int (*GC_disclaim_proc)(void *block);
/* With `keep_contents`, what such a block points to is still intact during the call. */
void GC_register_disclaim_proc(int kind, GC_disclaim_proc disclaim, int keep_contents);

struct GC_finalizer_closure {
    GC_finalization_proc proc;
    void *cd;
};
/* Call it before GC_finalized_malloc. */
void GC_init_finalized_malloc(void);
/* A zeroed block for which `closure` is called, under the lock, as it is reclaimed. The result is
   one word past its GC_base. */
void *GC_finalized_malloc(size_t size, const struct GC_finalizer_closure *closure) CGC_ALLOCATES;

CGC_END_C

#endif
