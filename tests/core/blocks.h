/* Stamped blocks, and the question that most tests ask of one: was it kept, or reclaimed? */
#ifndef CORE_BLOCKS_H
#define CORE_BLOCKS_H

#include "support/check.h"
#include "support/memory.h"
#include "support/threads.h"

#include <cgc.h>

enum { BLOCK_SIZE = 64, STAMP = 0x5a };

/* A collected block full of STAMP that nothing points to. */
hidden_pointer new_block(size_t size);
/* Stores the block's address, plus `offset`, in `slot` and nowhere else. */
void store(void *volatile *slot, hidden_pointer block, size_t offset);
/* The same for a new block. */
hidden_pointer new_block_in(void *volatile *slot);

bool is_allocated(hidden_pointer block);
bool is_intact(hidden_pointer block);

/* Collects, and checks that a cycle ran and reclaimed a block that nothing pointed to. */
void collect_from_here(void);
/* The same, once the frames that the caller has finished with are wiped. */
#define collect() (scrub_stack(), collect_from_here())

/* Allocates until a cycle has run of its own accord. */
void await_cycle(void);

/* Checks that `slot` keeps a block alive, and that overwriting it lets the block go. */
void check_is_root(void *volatile *slot);

struct cgc_stats current_stats(void);

#endif
