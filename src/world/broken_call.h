/* A system call that the stop signal broke, and the ways to make it again from the handler. */
#ifndef CGC_WORLD_BROKEN_CALL_H
#define CGC_WORLD_BROKEN_CALL_H

#include <errno.h>

#include "base/clock.h"
#include "os/interrupted.h"

#define FOREVER UINT64_MAX
#define CALL(number, ...) (&(struct system_call){number, {__VA_ARGS__}})

struct broken_call {
    struct system_call call;
    signal_bits mask;    /* the thread's, outside the call */
    bool announced;      /* by a wrapper */
    uint64_t started_ns; /* if it was announced; otherwise the same as stopped_ns */
    uint64_t stopped_ns;
};

/* For a call that does not block. Unlike libc's, it leaves errno and cancellation alone. */
static inline long ask(const struct system_call *call) {
    return call_attempt(call, NULL).result;
}

/* Where a call takes its timeout. */
struct timeout {
    int argument;
    uint64_t deadline;
};

static inline bool stop_alone_ended(struct call_attempt attempt) {
    return attempt.broken_off && attempt.result == -EINTR;
}

/* A NULL timeout is FOREVER. */
uint64_t deadline_after(uint64_t start_ns, const struct timespec *timeout);
struct timespec time_until(uint64_t deadline);

/* For a call that sets the signal mask itself, so that no signal slips in between attempts. */
long repeat_masking_call(const struct system_call *call, struct timeout timeout);
long repeat_plain_call(const struct broken_call *broken, struct timeout timeout);
/* 1 when the descriptor is ready, 0 at the deadline, -EINTR if a handler of the program ran. */
long await_descriptor(const struct broken_call *broken, int descriptor, short events,
                      uint64_t deadline);
/* Delivers the program's pending signals. Looking at them would not do: another thread may take
   one that was sent to the process. */
bool program_handler_ran(const struct broken_call *broken);

#endif
