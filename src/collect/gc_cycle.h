/* A cycle over the collected GC_* blocks. */
#ifndef CGC_COLLECT_GC_CYCLE_H
#define CGC_COLLECT_GC_CYCLE_H

#include "mark/marker.h"

/* What the layer above adds to a cycle. Any function may be NULL. */
struct gc_client {
    unsigned root_scope;
    /* A minor cycle scans dead blocks too, and the program's own mark procedures may follow those
       into memory that it has freed. */
    bool forbids_minor_cycles;
    /* Takes the place of marking from each root range; its context is a struct root. */
    range_visitor *visit_root;
    /* No cycle of either sort runs while this is above zero. */
    const int *disabled;
    /* With cycle_lock held: before the world is stopped, where false calls the cycle off, and after
       it has been resumed. */
    bool (*before_cycle)(bool automatic);
    void (*end_cycle)(bool completed);
    /* With the world stopped: before any root is read, to add roots, and once all that is
       reachable is marked. Whatever the last leaves unreached is reclaimed. */
    void (*before_marking)(struct marker *marker);
    void (*mark_more_roots)(struct marker *marker);
    void (*after_marking)(struct marker *marker);
    /* Between that and the sweep, only in a cycle that keeps the world stopped throughout. It may
       call mark_more_roots again. */
    void (*move_objects)(struct marker *marker, bool automatic, bool minor);
    /* With no lock held. */
    void (*after_cycle)(void);
};

extern INTERNAL struct gc_client gc_client;

/* `automatic` is NULL if the program asked for the cycle, which is then a full one. */
void gc_cycle_judge(struct marker *marker, void *automatic);

#endif
