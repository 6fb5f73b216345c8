/* Proves that nothing below a thread's stack pointer is live. It is when the thread runs on a
   coroutine whose stack is a local array, and nothing announces a switch that is made by hand. */
#ifndef CGC_WORLD_OWN_FRAMES_H
#define CGC_WORLD_OWN_FRAMES_H

#include "os/thread_state.h"

/* Call once in each stop of the world, before the rest: code may have been unloaded. */
void own_frames_begin(const struct maps *maps);
/* Whether an unbroken chain of calls leads from the start of the stopped thread to where it is.
   `stack` is readable. */
bool is_on_own_frames(const struct thread_state *thread, struct range stack);

#endif
