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
    uintptr_t self_blocked; /* a block that the last cycle found waiting for itself, inverted */
};

extern INTERNAL struct finalizers finalizers;

/* Installs `*finalizer` and leaves the old one there. `block` may point inside the block, and the
   function gets that same pointer. False without memory. */
bool finalizers_exchange(void *block, enum finalizer_order order, struct finalizer *finalizer);

/* Marks the data of registered finalizers, and the blocks whose finalizers are ready. */
void finalizers_mark_roots(struct marker *marker);
void finalizers_select_all(void);

/* Phases. Part-way through a long marking, this sets aside the blocks that are marked already. */
bool finalizers_settle(struct marker *marker);
/* After marking, this marks what must outlive the finalizer of an unreachable block. */
bool finalizers_hold_back(struct marker *marker);
/* Each of these queues finalizers, and must be followed by marking their blocks and draining. */
bool finalizers_select_ordinary(struct marker *marker);
bool finalizers_select_unreachable(struct marker *marker);
bool finalizers_mark_selected(struct marker *marker);
/* Lets the selected ones run. Until their blocks have been traced, none may change them. */
void finalizers_release_selected(void);

#endif
