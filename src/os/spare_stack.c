/* Borrows a stack from the library's own memory. */
#include "os/spare_stack.h"

#include <pthread.h>
#include <signal.h>

#include "os/machine.h"
#include "os/meta.h"
#include "os/stop_signal.h"

enum { SPARE_STACK_SIZE = 128 << 10 };

void run_on_spare_stack(void (*run)(void *argument), void *argument) {
    uint64_t previous = signals_block_all();
    sigset_t programs; /* glibc leaves its own signals out, and the stop signal is one of them */
    sigfillset(&programs);
    pthread_sigmask(SIG_SETMASK, &programs, NULL);
    char *stack = meta_alloc(SPARE_STACK_SIZE);
    if (stack)
        call_on_stack(run, argument, stack + SPARE_STACK_SIZE);
    else
        run(argument);
    meta_free(stack, SPARE_STACK_SIZE);
    signals_restore(previous);
}
