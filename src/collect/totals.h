/* The running statistics, and the printed forms of them. */
#ifndef CGC_COLLECT_TOTALS_H
#define CGC_COLLECT_TOTALS_H

#include "heap/kind.h"

struct totals {
    size_t collections, minor_collections, skipped_cycles;
    const char *why_skipped, *why_not_reclaiming;
    size_t live_bytes, allocated_at_last_cycle; /* of GC_* blocks */
    /* Frees of malloc blocks are counted only while every call takes the slow path. */
    size_t freed[POOL_COUNT], reclaimed[POOL_COUNT];
    size_t moved_bytes;
    size_t held_in_quarantine; /* by pointers, at the last scan */
    size_t pauses, pause_total_ns, pause_longest_ns;
    /* Blocks that the program freed after one cycle had found them unreachable, and after two. */
    size_t wrong_verdicts, wrong_reclaims;
};

extern INTERNAL struct totals totals;

/* These two need cycle_lock. */
void totals_add_pause(size_t ns);
void totals_note_skipped(const char *reason);

/* The length that this many thousandths of the pauses did not exceed, at most 7% too high. */
size_t totals_pause_ns(size_t thousandths);
/* The bytes ever allocated in a pool. */
size_t totals_allocated(enum pool pool);
void totals_print(void);
/* The heap by kind and size class. */
void totals_print_heap(void);

#endif
