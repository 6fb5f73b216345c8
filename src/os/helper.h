/* Runs a function where the program cannot notice: in a short-lived process that shares our memory
   but has its own descriptors, children and signal handlers, and whose end raises no SIGCHLD. */
#ifndef CGC_OS_HELPER_H
#define CGC_OS_HELPER_H

#include <stdatomic.h>
#include <sys/types.h>

struct helper {
    /* Runs in the helper, with the caller's signal mask and thread-local variables. */
    int (*run)(struct helper *helper);
    /* Runs in the calling thread, if the helper asks. */
    void (*assist)(struct helper *helper);
    void *context;
    _Atomic pid_t turn;
};

/* Waits for `run` and returns its result, from 0 to 255, or -1 if it could not be run. The
   program's signals must be blocked, or the helper could run their handlers. */
int helper_run(struct helper *helper);
/* For `run` to call at most once: waits while the calling thread runs `assist`. */
void helper_ask_for_assistance(struct helper *helper);

#endif
