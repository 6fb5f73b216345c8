/* The library's life in a process: start-up and exit. */
#ifndef CGC_COLLECT_RUNTIME_H
#define CGC_COLLECT_RUNTIME_H

#include "base/lock.h"

struct runtime {
    bool started;
    bool counts_calls; /* every allocation and free takes the slow path */
};

extern INTERNAL struct runtime runtime;
/* Guards the leak checker's record of stacks. It comes after cycle_lock and before all others. */
extern INTERNAL struct lock stacks_lock;

void runtime_start_slowly(void);

/* Every entry point that may be the first calls this: malloc can come before any constructor. */
static inline void runtime_start(void) {
    if (UNLIKELY(!LOAD_ACQUIRE(runtime.started)))
        runtime_start_slowly();
}

#endif
