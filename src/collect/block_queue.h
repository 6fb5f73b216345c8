/* Calls about blocks that a cycle decides on and that must wait until the program runs again. A
   queued block and its data are roots. */
#ifndef CGC_COLLECT_BLOCK_QUEUE_H
#define CGC_COLLECT_BLOCK_QUEUE_H

#include "mark/marker.h"

typedef void block_callback(void *block, void *data);

struct block_call {
    block_callback *function;
    void *block;
    void *data;
};

/* The calls from `first` up to `end` are waiting, except that the last `held` may not run yet. */
struct block_queue {
    struct block_call *calls;
    size_t first, end, held, capacity;
};

static inline size_t block_queue_length(const struct block_queue *queue) {
    return LOAD_RELAXED(queue->end) - LOAD_RELAXED(queue->first) - LOAD_RELAXED(queue->held);
}

/* With the cycle lock held. False without memory. */
bool block_queue_reserve(struct block_queue *queue, size_t more);
bool block_queue_add(struct block_queue *queue, struct block_call call);
/* During marking: marks one call's blocks, or those of all but the first `skipped` calls. */
void block_call_mark(const struct block_call *call, struct marker *marker);
void block_queue_mark(const struct block_queue *queue, struct marker *marker, size_t skipped);
/* With no lock held: makes the waiting calls, until the deadline unless that is 0, and returns
   their number. */
size_t block_queue_run(struct block_queue *queue, uint64_t deadline_ns);

#endif
