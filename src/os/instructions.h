/* Recognises the few instructions that vouch for a return address, and names the registers that a
   walk of the stack needs. The `may_` functions can take data for instructions. */
#ifndef CGC_OS_INSTRUCTIONS_H
#define CGC_OS_INSTRUCTIONS_H

#include <signal.h>
#include <ucontext.h>

#include "os/thread_state.h"
#include "os/zone.h"

/* How much code must be readable: before a return address, and at a handler's. */
enum { CALL_BYTES = 8, SIGRETURN_BYTES = 9 };

/* Whether a call instruction ends at `address`. `target` is 0 unless the call is direct. */
bool follows_call(uintptr_t address, uintptr_t *target);
/* Whether the stack pointer is given a new value, as opposed to adjusted, in `code`. */
bool may_switch_stacks(struct range code);
bool may_make_system_call(struct range code);
/* Whether `code` has a jump to a computed address, or to an address that `accepts` does. */
bool may_jump_out(struct range code, bool (*accepts)(uintptr_t target, const void *context),
                  const void *context);

struct stack_frame interrupted_frame(const ucontext_t *context);
/* Where the kernel's ucontext_t is if `frame` is about to return from a signal handler; or 0. */
uintptr_t signal_context_of(const struct stack_frame *frame);

/* The same question about any address, mapped or not. */
static inline bool returns_from_signal(uintptr_t ip) {
    return memory_is_readable(ip) && memory_is_readable(ip + SIGRETURN_BYTES - 1) &&
           signal_context_of(&(struct stack_frame){.ip = ip, .sp = 1});
}

#endif
