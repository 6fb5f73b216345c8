/* Records the calling thread's whole stack, without frame pointers, in a few nanoseconds. */
#ifndef CGC_LEAK_TRACE_H
#define CGC_LEAK_TRACE_H

#include "leak/depot.h"
#include "os/frame_rule.h"

/* What one thread remembers of its last stack. */
struct tracer;

struct trace {
    stack_id stack;
    bool is_loaders; /* its innermost frame is in the dynamic loader */
};

/* NULL without memory. */
struct tracer *tracer_new(void);
void tracer_free(struct tracer *tracer);
/* The stack from the frame (ip, sp, bp) outwards. Not reentrant for one tracer. */
struct trace trace_stack(struct tracer *tracer, uintptr_t ip, uintptr_t sp, uintptr_t bp);

#endif
