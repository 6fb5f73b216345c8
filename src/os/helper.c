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

#include "os/emulator.h"
#include "os/meta.h"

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

static int await_end(pid_t pid) {
    int status;
    if (TEMP_FAILURE_RETRY(syscall(SYS_wait4, pid, &status, __WALL, NULL)) != pid)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static int see_through(struct helper *helper, pid_t pid) {
    wait_out(helper, HELPERS_TURN);
    if (helper->turn == CALLERS_TURN) {
        helper->assist(helper);
        pass_turn(helper, CALLERS_TURN, HELPERS_TURN);
    }
    return await_end(pid);
}

static void take_back_child_signal(pid_t pid) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    siginfo_t info;
    if (sigtimedwait(&wanted, &info, &(struct timespec){0}) == SIGCHLD && info.si_pid != pid)
        kill(getpid(), SIGCHLD);
}

/* qemu-user shares memory only between threads, and has every child raise SIGCHLD. A copy will do
   for a helper that asks nothing. */
static int run_in_copy(struct helper *helper, char *top) {
    struct sigaction programs;
    if (helper->assist || sigaction(SIGCHLD, NULL, &programs) != 0)
        return -1;
    bool is_ignored = programs.sa_handler == SIG_IGN; /* which would discard the result */
    if (is_ignored)
        (void)signal(SIGCHLD, SIG_DFL);
    pid_t pid = clone(start, top, SIGCHLD, helper);
    int result = pid > 0 ? await_end(pid) : -1;
    take_back_child_signal(pid);
    if (is_ignored)
        sigaction(SIGCHLD, &programs, NULL);
    return result;
}

static int run_in_same_memory(struct helper *helper, char *top) {
    helper->turn = HELPERS_TURN;
    pid_t pid =
        clone(start, top, CLONE_VM | CLONE_CHILD_CLEARTID, helper, NULL, NULL, &helper->turn);
    return pid > 0 ? see_through(helper, pid) : -1;
}

int helper_run(struct helper *helper) {
    char *stack = meta_alloc(HELPER_STACK_SIZE);
    if (!stack)
        return -1;
    char *top = stack + HELPER_STACK_SIZE;
    int result = is_emulated() ? run_in_copy(helper, top) : run_in_same_memory(helper, top);
    meta_free(stack, HELPER_STACK_SIZE);
    return result;
}
