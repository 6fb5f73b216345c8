/* Decides when the next cycle is due. */
#ifndef CGC_COLLECT_PACER_H
#define CGC_COLLECT_PACER_H

#include "heap/kind.h"

void pacer_init(void);
bool pacer_is_due(enum pool pool);
/* Whether half the room before the next cycle over GC_* blocks is used. Needs cycle_lock. */
bool pacer_is_near(void);
/* Makes such a cycle due now. */
void pacer_hasten(void);
/* Counts an allocation towards the next cycle of CGC_STRESS or CGC_AUDIT. */
void pacer_count(enum pool pool, size_t bytes);
/* Counts freed bytes towards protect mode's next scan. */
void pacer_charge(size_t bytes);

/* The rest need cycle_lock. Starts a cycle over GC_* blocks, and says whether it is a minor one. */
bool pacer_begin_gc(bool automatic, bool may_be_minor);
/* Follows its sweep. Of what is left, some was kept only for finalizers, and some was allocated
   between the cycle's slices. */
void pacer_end_gc(size_t finalized_bytes, size_t scanned_bytes, size_t unjudged_bytes);
bool pacer_expects_minor(void);
/* These set when the next cycle, or slice, is due. The world is stopped. */
void pacer_plan_gc(void);
void pacer_plan_slice(enum pool pool, size_t growth);
void pacer_plan_malloc(size_t reached_bytes, size_t scanned_bytes);
/* In protect mode: the next scan is due once this much has been freed, and the pool has grown by
 this much. */
void pacer_plan_scan(size_t freed, size_t growth, size_t scanned_bytes);
/* After a cycle that did not happen. */
void pacer_postpone(enum pool pool, bool briefly);
/* The cycle under way gives no room for what the heap needed lately. */
void pacer_forget_peak(void);
/* No cycle over GC_* blocks is due until they take up this much. */
void pacer_set_floor(size_t bytes);

/* Boehm's knob: a larger divisor means more cycles. */
void pacer_set_divisor(size_t divisor);

#endif
