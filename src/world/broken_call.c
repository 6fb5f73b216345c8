/* Repeats a call for as long as nothing but a further stop ends it. */
#include "world/broken_call.h"

#include <poll.h>
#include <sys/syscall.h>

uint64_t deadline_after(uint64_t start_ns, const struct timespec *timeout) {
    if (!timeout || timeout->tv_sec > INT32_MAX)
        return FOREVER;
    return start_ns + ns_from_timespec(*timeout);
}

struct timespec time_until(uint64_t deadline) {
    return timespec_from_ns(saturating_subtract(deadline, monotonic_ns()));
}

/* Makes a call with the time that is left. */
static struct call_attempt attempt_until(struct system_call call, struct timeout timeout,
                                         const signal_bits *mask) {
    struct timespec left = time_until(timeout.deadline);
    if (timeout.deadline != FOREVER)
        call.arguments[timeout.argument] = (long)&left;
    return call_attempt(&call, mask);
}

long repeat_masking_call(const struct system_call *call, struct timeout timeout) {
    for (;;) {
        struct call_attempt attempt = attempt_until(*call, timeout, NULL);
        if (!stop_alone_ended(attempt))
            return attempt.result;
    }
}

long await_descriptor(const struct broken_call *broken, int descriptor, short events,
                      uint64_t deadline) {
    struct pollfd wanted = {descriptor, events, 0};
    return repeat_masking_call(CALL(SYS_ppoll, (long)&wanted, descriptor >= 0, 0,
                                    (long)&broken->mask, sizeof(signal_bits)),
                               (struct timeout){2, deadline});
}

bool program_handler_ran(const struct broken_call *broken) {
    return await_descriptor(broken, -1, 0, 0) == -EINTR;
}

long repeat_plain_call(const struct broken_call *broken, struct timeout timeout) {
    while (!program_handler_ran(broken)) {
        struct call_attempt attempt = attempt_until(broken->call, timeout, &broken->mask);
        if (!stop_alone_ended(attempt))
            return attempt.result;
    }
    return -EINTR;
}
