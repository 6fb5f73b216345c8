/* Wrappers of the libc calls that a stop can break. Each only announces its call, so that the
   stop handler can see it through, and passes it on unchanged. */
#include "api/wrapper.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>

#include "os/stop_signal.h"

struct next_calls next_definitions;

/* All at once and early: dlsym is unsafe in a signal handler, and it clears dlerror. */
__attribute__((constructor(101))) void find_next_definitions(void) {
#define CALL(form, result, name, ...) next_definitions.name = dlsym(RTLD_NEXT, #name);
#include "api/wrapped_calls.def"
#undef CALL
    next_definitions.found = true;
}

#define BLOCKING(result, name, number, parameters, arguments) \
    WRAPPER(result, name, parameters) {                       \
        ANNOUNCE(number);                                     \
        return next_calls()->name arguments;                  \
    }

/* Around a call that takes a mask, no signal is let in but through that mask. The stop handler
   then knows that an EINTR it finds is its own doing. */
struct narrowed_signals {
    sigset_t inside;
    uint64_t outside;
};

static const sigset_t *narrow_signals(struct narrowed_signals *signals, const sigset_t *mask) {
    pthread_testcancel(); /* cleanup handlers must not run with stops blocked */
    memcpy(&signals->inside, mask, sizeof(uint64_t));
    *(any_word *)&signals->inside &= ~STOP_SIGNAL_BIT;
    signals->outside = signals_block_all();
    return &signals->inside;
}

#define MASKING(result, name, number, parameters, arguments) \
    WRAPPER(result, name, parameters) {                      \
        struct narrowed_signals signals = {0};               \
        if (mask)                                            \
            mask = narrow_signals(&signals, mask);           \
        ANNOUNCE(number);                                    \
        result returned = next_calls()->name arguments;      \
        if (mask)                                            \
            signals_restore(signals.outside);                \
        return returned;                                     \
    }

#define SPECIAL(...)
#define CALL(form, ...) form(__VA_ARGS__)
#include "api/wrapped_calls.def"

WRAPPER(long, syscall, (long number, ...)) {
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < LENGTH_OF(arguments); i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    ANNOUNCE(number);
    return next_calls()->syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                                 arguments[4], arguments[5]);
}
