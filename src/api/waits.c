/* The wrappers that every library has: without them a program would see an EINTR, or hang in
   fork. */
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>

#include "api/direct_waits.h"
#include "api/wrapper.h"
#include "collect/forks.h"
#include "os/stop_signal.h"
#include "os/symbols.h"

START_UP void *find_next_definition(const char *name) {
    void *next = symbol_next(name);
    return next ? next : direct_definition(name);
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

// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` comes in its parentheses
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

#include "api/waiting_calls.def"

/* This is what pthread_atfork calls, perhaps before our constructor. The heap must be locked after
   every other handler has run, since one may wait for a thread that is allocating. */
START_UP WRAPPER(int, __register_atfork,
                 (void (*prepare)(void), void (*parent)(void), void (*child)(void), void *object)) {
    forks_prepare();
    return NEXT(__register_atfork)(prepare, parent, child, object);
}

extern INTERNAL void *own_object __asm__("__dso_handle");

/* For a static program, where the function above is libc's. */
START_UP WRAPPER(int, pthread_atfork,
                 (void (*prepare)(void), void (*parent)(void), void (*child)(void))) {
    forks_prepare();
    return wrap___register_atfork(prepare, parent, child, own_object);
}
