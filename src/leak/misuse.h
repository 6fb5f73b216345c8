/* What protect mode has seen the program do wrong, and with CGC_DIAGNOSE, where each block in
   quarantine was freed and what it held then. */
#ifndef CGC_LEAK_MISUSE_H
#define CGC_LEAK_MISUSE_H

#include "leak/paths.h"
#include "leak/tally.h"

/* Remembers a block that has just entered quarantine. */
void misuse_note_free(const struct block *block, stack_id stack);
/* Counts a bad call, and describes it in `fault`. `block` is the one that the pointer is in, or
   NULL. True if it is the first of its sort from that stack. */
bool misuse_note_bad_free(enum snapshot_kind kind, const struct block *block, stack_id stack,
                          struct snapshot_group *fault);
bool misuse_was_seen(void);
/* In the child of a fork: the parent reports its own. */
void misuse_forget(void);

/* The rest need the world stopped and the roots open. */

/* Adds the faults so far, and the freed blocks that a scan has kept and `search` has reached. */
void misuse_tally(struct tally *tally, const struct search *search);
/* One of the blocks of such a group of dangling pointers. */
found_id misuse_example(const struct snapshot_group *group, const struct search *search);

#endif
