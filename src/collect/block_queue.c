/* The queue of deferred calls. */
#include "collect/block_queue.h"

#include <string.h>

#include "collect/cycle.h"
#include "collect/fate.h"
#include "os/meta.h"

enum { LEAST_CAPACITY = 256 };

/* Moves the waiting calls to the start of a new array with as much room again. */
bool block_queue_reserve(struct block_queue *queue, size_t more) {
    if (queue->end + more <= queue->capacity)
        return true;
    size_t length = queue->end - queue->first;
    size_t capacity = max_size(2 * (length + more), LEAST_CAPACITY);
    struct block_call *calls = meta_alloc(capacity * sizeof *calls);
    if (!calls)
        return false;
    if (queue->calls) {
        memcpy(calls, queue->calls + queue->first, length * sizeof *calls);
        meta_free(queue->calls, queue->capacity * sizeof *calls);
    }
    *queue = (struct block_queue){
        .calls = calls, .end = length, .held = queue->held, .capacity = capacity};
    return true;
}

bool block_queue_add(struct block_queue *queue, struct block_call call) {
    if (!block_queue_reserve(queue, 1))
        return false;
    queue->calls[queue->end++] = call;
    return true;
}

void block_call_mark(const struct block_call *call, struct marker *marker) {
    keep_block(marker, call->block);
    keep_block(marker, call->data);
}

void block_queue_mark(const struct block_queue *queue, struct marker *marker, size_t skipped) {
    for (size_t i = queue->first + skipped; i < queue->end; i++)
        block_call_mark(&queue->calls[i], marker);
}

/* One at a time, since a call may jump away, collect or run the queue itself. */
static bool take_call(struct block_queue *queue, struct block_call *call) {
    lock_acquire(&cycle_lock);
    bool waiting = block_queue_length(queue);
    if (waiting)
        *call = queue->calls[queue->first++];
    if (queue->first == queue->end)
        queue->first = queue->end = 0;
    lock_release(&cycle_lock);
    return waiting;
}

size_t block_queue_run(struct block_queue *queue, uint64_t deadline_ns) {
    size_t count = 0;
    struct block_call call;
    while (block_queue_length(queue) && take_call(queue, &call)) {
        call.function(call.block, call.data);
        if (++count % 8 == 0 && deadline_has_passed(deadline_ns))
            break;
    }
    explicit_bzero(&call, sizeof call);
    return count;
}
