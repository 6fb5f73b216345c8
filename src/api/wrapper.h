/* What the wrappers of libc calls share. They are in libcgc.so alone: a static program has no next
   definition to pass a call on to. */
#ifndef CGC_API_WRAPPER_H
#define CGC_API_WRAPPER_H

#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "world/resume.h"

/* The C name differs from the symbol, so libc's inline forms and attributes do not apply. */
#define WRAPPER(result, name, parameters)                \
    EXPORT result wrap_##name parameters __asm__(#name); \
    result wrap_##name parameters

/* The definitions that come after ours: libc's, or those of another preloaded library. */
struct next_calls {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define CALL(form, result, name, number, parameters, arguments) result(*name) parameters;
#include "api/wrapped_calls.def"
#undef CALL
    bool found;
};

extern INTERNAL struct next_calls next_definitions;
void find_next_definitions(void);

static inline const struct next_calls *next_calls(void) {
    if (UNLIKELY(!next_definitions.found))
        find_next_definitions();
    return &next_definitions;
}

/* Tells the stop handler about the system call that is made in the rest of this scope. */
#define ANNOUNCE(number)                                                     \
    __attribute__((cleanup(call_withdraw))) struct announced_call announced; \
    call_announce(&announced, number)

#endif
