/* Signal 33, through raw system calls because glibc refuses to touch it. */
#include "os/stop_signal.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/machine.h"

static struct {
    stop_signal_receiver *receiver;
    void (*displaced)(int, siginfo_t *, void *);
} chain;

static void handle(int signal, siginfo_t *info, void *context) {
    if (!chain.receiver(info, context) && chain.displaced)
        chain.displaced(signal, info, context);
}

/* Go runs code on stacks too small for a signal frame, and takes SIGURG on a signal stack. Other
   programs' signal stacks may be the ones too small, for a handler that resumes a call. */
static bool needs_signal_stack(void) {
    struct kernel_action urgent = {0};
    syscall(SYS_rt_sigaction, SIGURG, NULL, &urgent, sizeof urgent.mask);
    return urgent.flags & SA_ONSTACK;
}

bool stop_signal_claim(stop_signal_receiver *receiver) {
    struct kernel_action ours = {handle, SA_SIGINFO | SA_RESTART | SIGNAL_RETURN_FLAG,
                                 SIGNAL_RETURN, ~(uint64_t)0};
    struct kernel_action current;
    if (syscall(SYS_rt_sigaction, STOP_SIGNAL, NULL, &current, sizeof ours.mask) != 0)
        return false;
    if (current.handler == handle)
        return true;
    ours.flags |= needs_signal_stack() ? SA_ONSTACK : 0;
    chain.receiver = receiver;
    chain.displaced = current.flags & SA_SIGINFO ? current.handler : NULL;
    return syscall(SYS_rt_sigaction, STOP_SIGNAL, &ours, NULL, sizeof ours.mask) == 0;
}

int stop_signal_send(pid_t thread, uintptr_t value) {
    /* execve discards a pending timer signal, where any other would kill the new program. */
    siginfo_t info = {.si_signo = STOP_SIGNAL, .si_code = SI_TIMER};
    info.si_timerid = -1;
    info.si_value.sival_ptr = (void *)value;
    return syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, STOP_SIGNAL, &info) == 0 ? 0 : errno;
}

uint64_t signals_block_all(void) {
    uint64_t all = ~(uint64_t)0, previous = SIGNALS_NOT_BLOCKED;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous, sizeof all);
    return previous;
}

void signals_restore(uint64_t mask) {
    if (mask != SIGNALS_NOT_BLOCKED)
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}
