/* Wrappers of the libc calls that a stop can break. Each only announces its call, so that the
   stop handler can see it through, and passes it on unchanged. */
#include "api/wrapper.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "collect/runtime.h"
#include "os/stop_signal.h"
#include "os/symbols.h"

/* A program that looks for a call newer than its glibc finds the wrapper. */
static long not_implemented(void) {
    errno = ENOSYS;
    return -1;
}

void *find_next_definition(const char *name) {
    void *next = symbol_next(name);
    return next ? next : (void *)not_implemented;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` comes in its parentheses
#define FIRST(first, ...) (first + 0)

#define BLOCKING(result, name, number, parameters, arguments) \
    WRAPPER(result, name, parameters) {                       \
        ANNOUNCE(number, FIRST arguments);                    \
        return NEXT(name) arguments;                          \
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
        ANNOUNCE(number, FIRST arguments);                   \
        result returned = NEXT(name) arguments;              \
        if (mask)                                            \
            signals_restore(signals.outside);                \
        return returned;                                     \
    }

// NOLINTEND(bugprone-macro-parentheses)

#include "api/blocking_calls.def"

WRAPPER(long, syscall, (long number, ...)) {
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < LENGTH_OF(arguments); i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    ANNOUNCE(number, arguments[0]);
    return NEXT(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
                         arguments[4], arguments[5]);
}

/* This is what pthread_atfork calls, perhaps before our constructor. The heap must be locked after
   every other handler has run, since one may wait for a thread that is allocating. */
WRAPPER(int, __register_atfork,
        (void (*prepare)(void), void (*parent)(void), void (*child)(void), void *object)) {
    runtime_prepare_for_forks();
    return NEXT(__register_atfork)(prepare, parent, child, object);
}
