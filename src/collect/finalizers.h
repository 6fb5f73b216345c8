/* Finalizers: which blocks have one, and which of them a cycle makes ready. Unless stated, the
   caller holds the cycle lock. */
#ifndef CGC_COLLECT_FINALIZERS_H
#define CGC_COLLECT_FINALIZERS_H

#include "collect/address_table.h"
#include "collect/block_queue.h"

/* What an unreachable block holds back until its own finalizer has run. */
enum finalizer_order {
    FINALIZE_ORDERED,     /* everything that it points to */
    FINALIZE_IGNORE_SELF, /* the same, but for direct pointers to itself */
    FINALIZE_UNORDERED,   /* only blocks of the next sort */
    FINALIZE_UNREACHABLE, /* as the first */
};

struct finalizer {
    block_callback *function; /* NULL for none */
    void *data;
};

struct finalizers {
    struct address_table registered; /* block to function and data */
    struct block_queue ready;
    void (*on_ready)(void *block);
    uintptr_t in_cycle; /* a block that the last cycle found waiting for itself, inverted */
};

extern INTERNAL struct finalizers finalizers;

/* Installs `*finalizer` and leaves the old one there. `block` may point inside the block, and the
   function gets that same pointer. False without memory. */
bool finalizers_exchange(void *block, enum finalizer_order order, struct finalizer *finalizer);

/* Part-way through a long marking: sets aside the entries of blocks that are marked already. */
bool finalizers_settle(struct marker *marker);
void finalizers_mark_roots(struct marker *marker);
/* After marking: queues the finalizers that are ready, and marks all that any finalizer needs. */
void finalizers_select(struct marker *marker);
void finalizers_select_all(void);

#endif
