/* Boehm's incremental mode, which is our short pauses. Needs cycle_lock. */
#ifndef CGC_API_BOEHM_INCREMENTAL_H
#define CGC_API_BOEHM_INCREMENTAL_H

void incremental_turn_on(void);
/* Tells the core of GC_time_limit, which the program may have written. */
void incremental_apply_time_limit(void);

#endif
