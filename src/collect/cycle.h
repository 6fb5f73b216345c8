/* Runs a cycle: stops the world, has something judge the heap, and resumes it. */
#ifndef CGC_COLLECT_CYCLE_H
#define CGC_COLLECT_CYCLE_H

#include "mark/marker.h"
#include "os/thread_state.h"

/* Held for a whole cycle, and to keep one from starting. It is the outermost lock. */
extern INTERNAL struct lock cycle_lock;
/* When the world was last asked to stop. */
extern INTERNAL uint64_t cycle_started_ns;
/* In a slice: the time that the cycle has taken so far, in all its slices. */
uint64_t cycle_cost_ns(void);

/* Calls `judge` with the world stopped, the roots open and every block unreached. Needs cycle_lock.
   Returns NULL, or why that could not be arranged. */
const char *cycle_inspect(const struct thread_state *self, enum pool pool,
                          void (*judge)(struct marker *marker, void *argument), void *argument);

/* Runs a cycle over a pool, unless collection is disabled. With `if_due`, not if another thread's
   cycle has just made room, and with short pauses only a slice of it. True if one was completed. It
   keeps errno. */
bool cycle_run(enum pool pool, bool if_due);
/* Runs a slice that ends by the deadline, if a cycle is open or will soon be due. True if there is
   more of it to do. */
bool cycle_run_until(uint64_t deadline_ns);
/* Between slices: ends the open cycle, unless it has finished marking. Needs cycle_lock. */
void cycle_give_up(void);
/* Between slices: keeps a block alive in the open cycle. Needs cycle_lock. */
void cycle_keep(const void *address);

/* Zeroes the dead frames below the caller. Ours are full of addresses, and the program's next ones
   would inherit them. */
void wipe_stack(void);

#endif
