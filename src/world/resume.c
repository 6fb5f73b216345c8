/* Carries on with a system call that the stop signal broke, from inside the handler. The
   program's own signals end it as they would have, including those that came during the stop. */
#include "world/resume.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "os/emulator.h"
#include "os/stop_signal.h"
#include "world/transfers.h"

__thread struct announced_call *announced_call;
__thread bool accepts_late_timeout;

static const struct timeout no_timeout = {.deadline = FOREVER};

/* The kernel keeps the state of such a call until some handler returns, and gives EINTR after. */
static long restart_from_kernel_state(const struct broken_call *broken) {
    for (;;) {
        struct call_attempt attempt = call_attempt(CALL(SYS_restart_syscall, 0), &broken->mask);
        if (!stop_alone_ended(attempt))
            return attempt.result;
    }
}

/* A timeout that counts from the start of the call can be kept only if that is known. */
static bool is_exact(const struct broken_call *broken, uint64_t deadline) {
    return broken->announced || deadline == FOREVER || accepts_late_timeout;
}

static uint64_t deadline_in(const struct broken_call *broken, int argument) {
    return deadline_after(broken->started_ns,
                          (const struct timespec *)broken->call.arguments[argument]);
}

static long resume_timed_call(const struct broken_call *broken, int argument) {
    struct timeout timeout = {argument, deadline_in(broken, argument)};
    return is_exact(broken, timeout.deadline) ? repeat_plain_call(broken, timeout) : -EINTR;
}

/* A program that passes a mask relies on never missing a signal. Right after its own handler has
   returned, a stop looks as if it had broken the call, unless a wrapper keeps stops out then. */
static bool use_mask(const struct broken_call *broken, long *mask_and_size) {
    if (mask_and_size[0])
        return broken->mask & STOP_SIGNAL_BIT;
    mask_and_size[0] = (long)&broken->mask;
    mask_and_size[1] = sizeof broken->mask;
    return true;
}

/* Waits in ppoll: epoll gives EINTR also for a signal that another thread went on to handle. */
static long resume_epoll(struct broken_call *broken) {
    const long *arguments = broken->call.arguments;
    int ms = (int)arguments[3];
    uint64_t deadline = broken->call.number == SYS_epoll_pwait2 ? deadline_in(broken, 3)
                        : ms < 0                                ? FOREVER
                                 : broken->started_ns + (uint64_t)ms * NS_PER_MS;
    long mask_and_size[2] = {broken->call.number == SYS_epoll_wait ? 0 : arguments[4]};
    if (!is_exact(broken, deadline) || !use_mask(broken, mask_and_size))
        return -EINTR;
    broken->mask = *(const signal_bits *)mask_and_size[0];
    for (;;) {
        long ready = await_descriptor(broken, (int)arguments[0], POLLIN, deadline);
        if (ready <= 0)
            return ready;
        long count = ask(CALL(SYS_epoll_pwait, arguments[0], arguments[1], arguments[2], 0));
        if (count)
            return count;
    }
}

/* For ppoll and pselect6 the kernel has written back the time that was left. */
static struct timeout remaining_timeout(const struct broken_call *broken, int argument) {
    const struct timespec *left = (const struct timespec *)broken->call.arguments[argument];
    return (struct timeout){argument, deadline_after(broken->stopped_ns, left)};
}

static long resume_select(const struct broken_call *broken) {
    struct system_call call = broken->call;
    long *arguments = call.arguments;
    long mask_and_size[2] = {0};
    if (arguments[5])
        memcpy(mask_and_size, (const void *)arguments[5], sizeof mask_and_size);
    if (!use_mask(broken, mask_and_size))
        return -EINTR;
    arguments[5] = (long)mask_and_size;
    struct timeout timeout = remaining_timeout(broken, 4);
    long result = repeat_masking_call(&call, timeout);
    if (timeout.deadline != FOREVER)
        *(struct timespec *)arguments[4] = time_until(timeout.deadline);
    return result;
}

/* qemu-user keeps no state for restart_syscall. */
static long resume_emulated_sleep(const struct broken_call *broken, int argument) {
    struct timespec *left = (struct timespec *)broken->call.arguments[argument + 1];
    uint64_t deadline =
        left ? deadline_after(broken->stopped_ns, left) : deadline_in(broken, argument);
    long result = await_descriptor(broken, -1, 0, deadline);
    if (left && deadline != FOREVER)
        *left = time_until(deadline);
    return result;
}

static long resume_emulated_call(const struct broken_call *broken) {
    const struct system_call *call = &broken->call;
    if (call->number == SYS_clock_nanosleep)
        return resume_emulated_sleep(broken, 2);
    if (call->number == SYS_nanosleep && call->arguments[0])
        return resume_emulated_sleep(broken, 0);
    if (call->number != SYS_futex || !call->arguments[0])
        return -EINTR;
    bool is_relative = (call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT;
    return is_relative ? resume_timed_call(broken, 3) : repeat_plain_call(broken, no_timeout);
}

static long resume_remembered_call(const struct broken_call *broken) {
    return is_emulated() ? resume_emulated_call(broken) : restart_from_kernel_state(broken);
}

static long resume_after_eintr(struct broken_call *broken) {
    long *arguments = broken->call.arguments;
    switch (broken->call.number) {
    case SYS_clock_nanosleep:
        if (arguments[1] & TIMER_ABSTIME)
            return repeat_plain_call(broken, no_timeout);
        return resume_remembered_call(broken);
    case SYS_restart_syscall:
    case SYS_nanosleep:
    case SYS_poll:
    case SYS_futex:
        return resume_remembered_call(broken);
    case SYS_pause:
        return await_descriptor(broken, -1, 0, FOREVER);
    case SYS_rt_sigsuspend:
        return use_mask(broken, arguments) ? repeat_masking_call(&broken->call, no_timeout)
                                           : -EINTR;
    case SYS_ppoll:
        return use_mask(broken, &arguments[3])
                   ? repeat_masking_call(&broken->call, remaining_timeout(broken, 2))
                   : -EINTR;
    case SYS_pselect6:
        return resume_select(broken);
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return resume_epoll(broken);
    case SYS_rt_sigtimedwait:
        return resume_timed_call(broken, 2);
    case SYS_semtimedop:
        return resume_timed_call(broken, 3);
    case SYS_io_getevents:
        return resume_timed_call(broken, 4);
    case SYS_semop:
    case SYS_msgrcv:
    case SYS_msgsnd:
        return repeat_plain_call(broken, no_timeout);
    default: {
        short event = awaited_event(broken->call.number);
        return event ? resume_socket_call(broken, event) : -EINTR;
    }
    }
}

/* Whether the kernel starts this call again only for a handler that has SA_RESTART. */
static bool restarts_on_request(const struct system_call *call) {
    long futex_operation = call->arguments[1] & FUTEX_CMD_MASK;
    switch (call->number) {
    case SYS_futex:
        return futex_operation == FUTEX_WAIT || futex_operation == FUTEX_WAIT_BITSET;
    case SYS_wait4:
    case SYS_waitid:
    case SYS_open:
    case SYS_openat:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_ioctl:
    case SYS_splice:
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
        return true;
    default:
        return awaited_event(call->number);
    }
}

static bool pending_signal_forbids_restart(const struct broken_call *broken) {
    signal_bits pending = 0;
    ask(CALL(SYS_rt_sigpending, (long)&pending, sizeof pending));
    pending &= ~broken->mask & ~STOP_SIGNAL_BIT;
    for (; pending; pending &= pending - 1) {
        struct kernel_action action = {0};
        ask(CALL(SYS_rt_sigaction, lowest_bit(pending) + 1, 0, (long)&action, sizeof pending));
        if (!(action.flags & SA_RESTART))
            return true;
    }
    return false;
}

/* A record counts only if the call was made right below its wrapper. libc's frames are smaller
   than this, and the frame of a signal in between would be larger. */
static struct announced_call *announcement_above(uintptr_t stack_pointer) {
    enum { LIBC_FRAME_BYTES = 768 };
    struct announced_call *record = announced_call;
    bool near = (uintptr_t)record - stack_pointer < LIBC_FRAME_BYTES;
    return near && record->self == record ? record : NULL;
}

/* Without it, only a call that the kernel remembers or that ignores it can be carried on. */
static bool needs_first_argument(const struct system_call *call) {
    switch (call->number) {
    case SYS_clock_nanosleep:
        return call->arguments[1] & TIMER_ABSTIME;
    case SYS_ppoll:
        return call->arguments[1];
    case SYS_restart_syscall:
    case SYS_nanosleep:
    case SYS_futex:
        return false;
    default:
        return true;
    }
}

/* Fills in what the registers do not tell. False if too little is known. */
static bool complete_call(struct interrupted_call *found, const struct announced_call *record) {
    struct system_call *call = &found->call;
    if (record && call->number == CALL_UNKNOWN)
        call->number = record->number;
    if (!found->lacks_first_argument)
        return true;
    bool is_recorded = record && (record->number == call->number || record->number < CALL_UNKNOWN);
    call->arguments[0] = is_recorded ? record->first_argument : 0;
    return is_recorded || !needs_first_argument(call);
}

void resume_broken_call(ucontext_t *context, uint64_t stopped_ns) {
    call_attempt_break_off(context);
    struct interrupted_call found = interrupted_call_read(context);
    if (found.state == CALL_NONE)
        return;
    attempting_context = context;
    struct announced_call *record = announcement_above(found.stack_pointer);
    if ((record && record->is_over) || !complete_call(&found, record))
        return;
    struct broken_call broken = {found.call, 0, record, record ? record->started_ns : stopped_ns,
                                 stopped_ns};
    memcpy(&broken.mask, &context->uc_sigmask, sizeof broken.mask);

    long result;
    if (found.state == CALL_RETURNED && found.result == -EINTR)
        result = resume_after_eintr(&broken);
    else if (found.state == CALL_RETURNED && found.result > 0)
        result = resume_short_transfer(&broken, found.result);
    else if (found.state == CALL_REWOUND && broken.call.number == SYS_restart_syscall)
        result = restart_from_kernel_state(&broken);
    else if (found.state == CALL_REWOUND && restarts_on_request(&broken.call) &&
             pending_signal_forbids_restart(&broken) && program_handler_ran(&broken))
        result = -EINTR;
    else
        return;
    interrupted_call_finish(context, found.state, result);
    if (record)
        record->is_over = result == -EINTR || (found.state == CALL_RETURNED && found.result > 0);
}
