/* What cycles over both pools are made of. A cycle is a list of phases. Each runs with the world
   stopped, and returns false if the deadline came first; it is then called again in the next slice,
   after the program has run. An ordinary cycle is one slice with no deadline. */
#ifndef CGC_COLLECT_PHASES_H
#define CGC_COLLECT_PHASES_H

#include "mark/marker.h"

typedef bool phase(struct marker *marker);
typedef void span_visitor(struct marker *marker, struct span *span);

struct cycle {
    phase *const *next; /* in a list that ends with NULL; NULL between cycles */
    struct marker *marker;
    enum pool pool;
    bool automatic;
    bool sliced;      /* it has deadlines */
    bool seems_long;  /* it has needed a second slice, or is expected to */
    bool interrupted; /* the program has run since it began */
    bool traced;      /* the GC_* blocks that are still unreached are out of the program's reach */
    bool judged;      /* marking is over, and the cycle can no longer be given up */
    bool spoiled;     /* it missed a root */
    bool has_passed;  /* catch_up has ended a pass, and not begun the next */
    size_t slices;
    size_t passes;    /* that failed to catch up with the program */
    size_t next_page; /* of walk_spans */
    uint64_t cost_ns; /* of the slices before this one */
    uint64_t deadline_ns;
};

/* Needs cycle_lock. */
extern INTERNAL struct cycle cycle;

/* Makes this slice the last. */
void cycle_drop_deadline(struct marker *marker);
/* Makes the running phase the last. */
void cycle_skip_the_rest(void);

/* Visits each span once, over as many slices as it takes. One that is made meanwhile may be left
   out; its blocks count as reached. */
bool walk_spans(struct marker *marker, span_visitor *visit);
/* Such a walk, which sets the bits in heap.unreached. */
bool take_snapshot(struct marker *marker, span_visitor *make_unreached);

/* A phase: in a long cycle, has writes to the heap tracked from here on. */
bool start_tracking(struct marker *marker);
/* A phase: ends that. */
bool stop_tracking(struct marker *marker);

struct tracing {
    void (*mark_roots)(struct marker *marker);
    /* Scans until nothing is left to scan; false if the deadline came first. */
    bool (*finish)(struct marker *marker);
    /* Whether the marked blocks of a span can keep others alive. */
    bool (*holds_references)(const struct span *span);
};

/* Marks from the roots once. That is not enough if the program runs meanwhile. */
bool trace_once(struct marker *marker, void (*mark_roots)(struct marker *marker));
/* Marks from the roots, and from marked blocks that were written since they were scanned, until all
   of that has been done in one slice. Then everything that is reachable is marked. */
bool catch_up(struct marker *marker, const struct tracing *tracing);

#endif
