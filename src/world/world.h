/* Stops and resumes every other thread. Threads are found in /proc and need no registration. */
#ifndef CGC_WORLD_WORLD_H
#define CGC_WORLD_WORLD_H

#include "os/stop_signal.h"
#include "os/thread_state.h"

/* Stops the other threads at a point where none holds a lock of the heap. Until world_resume this
   thread takes no signal, and may change the heap without locks. One caller at a time. Returns
   NULL, or why it could not, and then nothing is stopped. */
const char *world_stop(const struct thread_state *self);
void world_resume(void);
/* While the world is stopped, lets this thread run program code that may call malloc, or ends
   that. No span may be in the middle of a walk. */
void world_lend_heap(bool lent);

/* How many threads were asked to stop. */
size_t world_others(void);
/* Visits each stopped thread, and the one that stopped them. */
void world_visit_threads(void (*visit)(void *context, const struct thread_state *thread),
                         void *context);

/* Leaves this thread running during stops, or no longer. In between it must use neither the heap
   nor its locks, except to mark. False when memory is out. */
bool world_exempt_self(bool exempt);

/* Installs the handler now, and offers `listener` the signals that are not requests to stop. */
bool world_listen(stop_signal_receiver *listener);
/* Puts the handler back if there is a listener and glibc has replaced it. */
void world_keep_listening(void);

#endif
