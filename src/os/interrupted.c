/* Tells the program's context from that of a handler's attempt at a call. */
#include "os/interrupted.h"

__thread const ucontext_t *attempting_context;

/* A handler of the program may have run attempts of its own meanwhile, further down the stack. */
const ucontext_t *programs_context(const ucontext_t *context) {
    enum { HANDLER_FRAME_BYTES = 4096 };
    size_t distance = (uintptr_t)attempting_context - machine_sp(&context->uc_mcontext);
    return is_in_attempt(context) && distance < HANDLER_FRAME_BYTES ? attempting_context : context;
}
