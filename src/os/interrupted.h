/* The system call that a signal interrupted, as its handler sees it, and calls made from that
   handler which a further signal can break off. Results are the kernel's: -errno on failure. */
#ifndef CGC_OS_INTERRUPTED_H
#define CGC_OS_INTERRUPTED_H

#include <sys/syscall.h>

#include "os/machine.h"

#ifndef __x86_64__
/* Calls that newer processors lack. libc makes another, with the same first argument. */
enum { SYS_poll = -2, SYS_pause = -3, SYS_epoll_wait = -4, SYS_open = -5 };
#endif

/* The kernel's signal set: bit N - 1 stands for signal N. */
typedef uint64_t signal_bits;

enum { CALL_UNKNOWN = -1 };

struct system_call {
    long number;
    long arguments[6];
};

enum call_state {
    CALL_NONE,     /* the thread was in its own code */
    CALL_RETURNED, /* a call has just ended; the signal may be why */
    CALL_REWOUND,  /* the kernel will start the call again when the handler returns */
};

struct interrupted_call {
    enum call_state state;
    struct system_call call;   /* the kernel does not tell the number: it may be CALL_UNKNOWN */
    bool lacks_first_argument; /* the result has taken its place */
    long result;
    uintptr_t stack_pointer;
};

struct interrupted_call interrupted_call_read(const ucontext_t *context);
/* Makes the call return `result` when the handler does. On x86-64 no later signal finds it
   again. */
void interrupted_call_finish(ucontext_t *context, enum call_state state, long result);

struct call_attempt {
    long result;
    bool broken_off;
};

/* Makes `call` under `mask`, or with the mask as it is if that is NULL. For a handler that has
   every signal blocked, as it has again afterwards. */
struct call_attempt call_attempt(const struct system_call *call, const signal_bits *mask);
/* If the signal arrived inside call_attempt, makes that return with `broken_off` set. Otherwise
   returns. Returning from the handler instead would make the kernel forget a sleep's deadline. */
void call_attempt_break_off(const ucontext_t *context);

/* Labels in call_attempt: where the mask is set, and just after the call. */
extern INTERNAL const char attempt_begins[], attempt_ends[];

static inline bool is_in_attempt(const ucontext_t *context) {
    uintptr_t at = machine_ip(&context->uc_mcontext);
    return at >= (uintptr_t)attempt_begins && at <= (uintptr_t)attempt_ends;
}

/* The context of the handler that is making attempts in this thread, which sets it. */
extern INTERNAL __thread const ucontext_t *attempting_context;
/* Where the program itself is: `context`, unless the signal arrived inside call_attempt. */
const ucontext_t *programs_context(const ucontext_t *context);

#endif
