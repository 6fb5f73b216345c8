/* Shared by the tests of this folder: blocks whose fate can be checked, and forced cycles. */
#ifndef HAZARDS_HAZARD_H
#define HAZARDS_HAZARD_H

#include "support/check.h"
#include "support/memory.h"
#include "support/threads.h"

#include <cgc.h>

/* A whole size class, so that one past the end is outside the block. */
enum { BLOCK_BYTES = 256 };

/* Runs the first cycle. Blocks made after it can be reclaimed. */
void end_start_up(void);
/* Runs one cycle, free of the caller's stale pointers. */
void run_cycle(void);

/* A filled block with a filled child that only it points to. */
hidden_pointer new_block(void);
bool is_allocated(hidden_pointer block);
/* Both the block and its child. */
void check_intact(hidden_pointer block);

/* Loses some blocks and runs enough cycles to reclaim them. True if that happened. */
bool lost_blocks_are_reclaimed(void);
/* Checks that cycles which reclaim lost twins leave this block alone. */
void check_survives(hidden_pointer block);
/* Loses 1 GiB and checks that the process never held 256 MiB. */
void check_leak_levels_off(void);

/* Runs cycles back to back in another thread, in between these two calls. */
void start_constant_collection(void);
void stop_constant_collection(void);
/* Waits for that many further cycles. */
void await_cycles(unsigned count);

/* Or skips the case. The kernel then refuses /proc/self/pagemap and /proc/self/mem. */
void drop_privileges(void);

/* Loads a library that the build put beside the tests. */
void *open_plugin(const char *name, int flags);

#endif
