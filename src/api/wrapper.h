/* What the wrappers of libc calls share. */
#ifndef CGC_API_WRAPPER_H
#define CGC_API_WRAPPER_H

#include "world/resume.h"

/* The C name differs from the symbol, so libc's inline forms and attributes do not apply. It is
   weak, so that a program with a function of that name can still link libcgc.a. */
#define WRAPPER(result, name, parameters)                                      \
    EXPORT __attribute__((weak)) result wrap_##name parameters __asm__(#name); \
    result wrap_##name parameters

void *find_next_definition(const char *name);

/* The definition that comes after a wrapper: libc's, or that of another preloaded library. */
#define NEXT(name)                                            \
    ({                                                        \
        static __typeof__(&wrap_##name) next;                 \
        if (UNLIKELY(!LOAD_RELAXED(next)))                    \
            STORE_RELAXED(next, find_next_definition(#name)); \
        LOAD_RELAXED(next);                                   \
    })

/* Tells the stop handler about the system call that is made in the rest of this scope. */
#define ANNOUNCE(number, first_argument)                                     \
    __attribute__((cleanup(call_withdraw))) struct announced_call announced; \
    call_announce(&announced, number, (long)(first_argument))

// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` comes in its parentheses
#define FIRST(first, ...) (first + 0)

#define BLOCKING(result, name, number, parameters, arguments) \
    WRAPPER(result, name, parameters) {                       \
        ANNOUNCE(number, FIRST arguments);                    \
        return NEXT(name) arguments;                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

#endif
