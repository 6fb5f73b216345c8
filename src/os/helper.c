/* Starts the helper with clone, which runs no fork handler and copies no page table. The helper and
   its caller take turns, since they share errno. */
#include "os/helper.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/meta.h"
#include "os/stop_signal.h"

enum { HELPER_STACK_SIZE = 128 << 10, RECHECK_NS = 100000000 };

/* The kernel writes ENDED, however the helper ends. */
enum turn { ENDED, HELPERS_TURN, CALLERS_TURN };

/* The futex is not a private one, because the kernel's wake-up is not. The timeout makes up
   for a wake-up that was refused. */
static void wait_out(struct helper *helper, pid_t turn) {
    while (helper->turn == turn)
        syscall(SYS_futex, &helper->turn, FUTEX_WAIT, turn,
                &(struct timespec){.tv_nsec = RECHECK_NS});
}

static void pass_turn(struct helper *helper, pid_t from, pid_t to) {
    atomic_compare_exchange_strong(&helper->turn, &from, to);
    syscall(SYS_futex, &helper->turn, FUTEX_WAKE, 1);
    wait_out(helper, to);
}

void helper_ask_for_assistance(struct helper *helper) {
    pass_turn(helper, HELPERS_TURN, CALLERS_TURN);
}

static int start(void *argument) {
    struct helper *helper = argument;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return helper->run(helper);
}

static int see_through(struct helper *helper, pid_t pid) {
    wait_out(helper, HELPERS_TURN);
    if (helper->turn == CALLERS_TURN) {
        helper->assist(helper);
        pass_turn(helper, CALLERS_TURN, HELPERS_TURN);
    }
    int status;
    if (TEMP_FAILURE_RETRY(syscall(SYS_wait4, pid, &status, __WCLONE, NULL)) != pid)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int helper_run(struct helper *helper) {
    char *stack = meta_alloc(HELPER_STACK_SIZE);
    if (!stack)
        return -1;
    helper->turn = HELPERS_TURN;
    pid_t pid = clone(start, stack + HELPER_STACK_SIZE, CLONE_VM | CLONE_CHILD_CLEARTID, helper,
                      NULL, NULL, &helper->turn);
    int result = pid > 0 ? see_through(helper, pid) : -1;
    meta_free(stack, HELPER_STACK_SIZE);
    return result;
}

static void call_on_stack(void (*run)(void *), void *argument, void *top) {
    __asm__ volatile("xchg %%rsp, %0; call *%1; mov %0, %%rsp"
                     : "+b"(top), "+S"(run), "+D"(argument)
                     :
                     : "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2",
                       "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                       "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
}

void run_on_spare_stack(void (*run)(void *argument), void *argument) {
    uint64_t previous = signals_block_all();
    sigset_t programs; /* glibc leaves its own signals out, and the stop signal is one of them */
    sigfillset(&programs);
    pthread_sigmask(SIG_SETMASK, &programs, NULL);
    char *stack = meta_alloc(HELPER_STACK_SIZE);
    if (stack)
        call_on_stack(run, argument, stack + HELPER_STACK_SIZE);
    else
        run(argument);
    meta_free(stack, HELPER_STACK_SIZE);
    signals_restore(previous);
}
