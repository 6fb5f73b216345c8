/* Where a thread's registers and stack are: what depends on the processor and on glibc's layout. */
#ifndef CGC_OS_THREAD_STATE_H
#define CGC_OS_THREAD_STATE_H

#include <sys/types.h>

#include "os/machine.h"
#include "os/maps.h"

struct stack_frame {
    uintptr_t ip, sp, fp;
    uintptr_t link; /* the return address, where that is still in a register */
};

struct thread_state {
    pid_t id;
    bool on_signal_stack;
    uintptr_t live_from;  /* the stack pointer, less the red zone */
    uintptr_t descriptor; /* pthread_self */
    struct range registers[2];
    const void *context; /* the ucontext_t of the program's own code, if a signal stopped it */
    struct stack_frame caller; /* if none did: the innermost frame outside the collector */
};

/* Describes the thread that a signal interrupted, from the handler's third argument. */
void thread_state_from_signal(struct thread_state *state, const void *context);
/* Calls `run` with this thread's state, and returns its result. The frames of `run` lie outside
   that state, so that the collector's own variables keep nothing alive. Reach this by tail calls:
   the unused words of any frame in between hold whatever was there before. */
typedef bool thread_state_user(const struct thread_state *state, void *argument);
bool thread_state_run(thread_state_user *run, void *argument);

/* True in the child of vfork in a process that has had threads: they may be running in this
   memory, out of its sight. */
bool borrows_threaded_memory(void);

/* The stack that glibc made or was given for the thread with this descriptor, which lies in
   `mapping`. Empty for the main thread, or if the descriptor is not as expected. */
struct range thread_stack(uintptr_t descriptor, const struct mapping *mapping);
/* The descriptor at the top of `mapping`, if that is a thread's stack above `guard`; or 0. */
uintptr_t stack_descriptor(const struct mapping *guard, const struct mapping *mapping);
/* Whether the first frame of a makecontext coroutine, or of a disarmed signal stack, lies among
   the thread's frames, which stop at `end`. */
bool holds_inner_stack_base(const struct thread_state *thread, uintptr_t end);

#endif
