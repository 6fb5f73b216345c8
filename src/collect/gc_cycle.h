/* A cycle over the collected GC_* blocks. */
#ifndef CGC_COLLECT_GC_CYCLE_H
#define CGC_COLLECT_GC_CYCLE_H

#include "collect/phases.h"

/* The steps of each stop that a cycle makes. The world is stopped in the middle two. */
enum stop_event { WORLD_STOPPING, WORLD_STOPPED, WORLD_RESUMING, WORLD_RESUMED };

/* What the layer above adds to a cycle. Any function may be NULL. */
struct gc_client {
    unsigned root_scope;
    /* A minor cycle scans dead blocks too, and the program's own mark procedures may follow those
       into memory that it has freed. */
    bool forbids_minor_cycles;
    /* The program can come by a block that marking did not reach, until after_marking is over. */
    bool reaches_dead_blocks;
    /* The same until end_cycle, where it may be weeding a table of its own by the marks. */
    bool reads_marks;
    /* Takes the place of marking from each root range; its context is a struct root. */
    range_visitor *visit_root;
    /* No cycle of either sort runs while this is above zero. */
    const int *disabled;
    /* With cycle_lock held: before the first stop, where false calls the cycle off, and after the
       last. */
    bool (*before_cycle)(bool automatic);
    void (*end_cycle)(bool completed, uint64_t cost_ns);
    void (*on_stop)(enum stop_event event, struct marker *marker);
    /* With the world stopped: before any root is read, to add roots (in each pass), and once all
       that is reachable is marked. Whatever the last leaves unreached is reclaimed. */
    void (*before_marking)(struct marker *marker);
    void (*mark_more_roots)(struct marker *marker);
    void (*after_marking)(struct marker *marker);
    /* Between that and the sweep, only in a cycle that keeps the world stopped throughout. It may
       call mark_more_roots again. */
    void (*move_objects)(struct marker *marker, bool automatic, bool minor);
    /* With no lock held. */
    void (*after_cycle)(bool automatic);
};

extern INTERNAL struct gc_client gc_client;

extern INTERNAL phase *const gc_cycle_phases[];

#endif
