/* Hides a stop from a thread that was blocked in a system call. The kernel ends many calls early
   for any handled signal, so the stop handler sees them through before it returns. */
#ifndef CGC_WORLD_RESUME_H
#define CGC_WORLD_RESUME_H

#include "base/lock.h"
#include "os/interrupted.h"

/* What a wrapper of a libc call knows and a signal context does not. It lies in the wrapper's
   frame. Calls are resumed without one too, where that can be done exactly. */
struct announced_call {
    struct announced_call *self;  /* a record that longjmp left behind soon loses this */
    struct announced_call *outer; /* of a call that a signal handler interrupted */
    long number, first_argument;
    uint64_t started_ns;
    bool is_over; /* a handler has settled on a result that looks unfinished */
};

extern INTERNAL __thread struct announced_call *announced_call;

/* Set while an EINTR would be worse than a timeout that counts from the first stop. */
extern INTERNAL __thread bool accepts_late_timeout;

/* A socket's timeout is counted in ticks, so reads and writes can take the far cheaper clock. */
static inline uint64_t call_start_ns(long number) {
    switch (number) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semtimedop:
    case SYS_io_getevents:
        return monotonic_ns();
    default:
        return monotonic_ns_rounded_up();
    }
}

static inline void call_announce(struct announced_call *call, long number, long first_argument) {
    *call = (struct announced_call){call,           announced_call,        number,
                                    first_argument, call_start_ns(number), false};
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    announced_call = call;
}

static inline void call_withdraw(const struct announced_call *call) {
    announced_call = call->outer;
}

/* The stop handler's last act; it may not return. Every signal is blocked, and since the handler
   began, at `stopped_ns`, the thread has not slept in nanosleep. */
void resume_broken_call(ucontext_t *context, uint64_t stopped_ns);

#endif
