/* A cycle over the collected GC_* blocks. */
#ifndef CGC_COLLECT_GC_CYCLE_H
#define CGC_COLLECT_GC_CYCLE_H

#include "mark/marker.h"

/* What the layer above adds to a cycle. Any function may be NULL. */
struct gc_client {
    unsigned root_scope;
    /* With cycle_lock held; false calls the cycle off. */
    bool (*before_cycle)(void);
    /* With the world stopped: before any root is read, to add roots, and once all that is
       reachable is marked. Whatever the last leaves unreached is reclaimed. */
    void (*before_marking)(struct marker *marker);
    void (*mark_more_roots)(struct marker *marker);
    void (*after_marking)(struct marker *marker);
    /* With no lock held. The result of the second is what the allocation returns. */
    void (*after_cycle)(void);
    void *(*out_of_memory)(size_t size);
};

extern INTERNAL struct gc_client gc_client;

bool gc_cycle_wanted(void);
/* The cycle is a full one if `may_be_minor` is NULL. */
void gc_cycle_judge(struct marker *marker, void *may_be_minor);

#endif
