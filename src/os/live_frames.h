/* Finds where the program's own frames begin on the calling thread's stack. The frames of exit and
   of this library lie on top of dead ones, and their unused slots still hold what those left. */
#ifndef CGC_OS_LIVE_FRAMES_H
#define CGC_OS_LIVE_FRAMES_H

#include "os/thread_state.h"

struct live_frames {
    uintptr_t sp;
    uintptr_t registers[PRESERVED_REGISTERS]; /* as they were in the frame at sp */
};

/* From the active frame whose stack pointer is `sp`. */
struct live_frames live_frames_from(uintptr_t sp);
/* For a handler that `function` runs, which is exit or one like it: from that function's caller.
   Once main has returned, only the arguments and the environment are left. */
struct live_frames live_frames_calling(void (*function)(int));

/* The same for a thread that a signal found in a system call of libc: few vector registers
   survive a call, and the caller has no red zone. Any other state is returned as it is. */
struct thread_state without_leftovers(const struct thread_state *thread);

#endif
