/* Carries on with a system call that the stop signal broke, from inside the handler. The
   program's own signals end it as they would have, including those that came during the stop. */
#include "world/resume.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/major.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <termios.h>
#include <time.h>

#include "os/emulator.h"
#include "os/stop_signal.h"

__thread struct announced_call *announced_call;
__thread bool accepts_late_timeout;

#define FOREVER UINT64_MAX
#define CALL(number, ...) (&(struct system_call){number, {__VA_ARGS__}})

struct broken_call {
    struct system_call call;
    signal_bits mask;    /* the thread's, outside the call */
    bool announced;      /* by a wrapper */
    uint64_t started_ns; /* if it was announced; otherwise the same as stopped_ns */
    uint64_t stopped_ns;
};

/* For a call that does not block. Unlike libc's, it leaves errno and cancellation alone. */
static long ask(const struct system_call *call) {
    return call_attempt(call, NULL).result;
}

static uint64_t deadline_after(uint64_t start_ns, const struct timespec *timeout) {
    if (!timeout || timeout->tv_sec > INT32_MAX)
        return FOREVER;
    return start_ns + ns_from_timespec(*timeout);
}

static struct timespec time_until(uint64_t deadline) {
    return timespec_from_ns(saturating_subtract(deadline, monotonic_ns()));
}

/* Where a call takes its timeout. */
struct timeout {
    int argument;
    uint64_t deadline;
};

static const struct timeout no_timeout = {.deadline = FOREVER};

static bool stop_alone_ended(struct call_attempt attempt) {
    return attempt.broken_off && attempt.result == -EINTR;
}

/* Makes a call with the time that is left. */
static struct call_attempt attempt_until(struct system_call call, struct timeout timeout,
                                         const signal_bits *mask) {
    struct timespec left = time_until(timeout.deadline);
    if (timeout.deadline != FOREVER)
        call.arguments[timeout.argument] = (long)&left;
    return call_attempt(&call, mask);
}

/* For a call that sets the signal mask itself, so that no signal slips in between attempts. */
static long repeat_masking_call(const struct system_call *call, struct timeout timeout) {
    for (;;) {
        struct call_attempt attempt = attempt_until(*call, timeout, NULL);
        if (!stop_alone_ended(attempt))
            return attempt.result;
    }
}

/* 1 when the descriptor is ready, 0 at the deadline, -EINTR if a handler of the program ran. */
static long await_descriptor(const struct broken_call *broken, int descriptor, short events,
                             uint64_t deadline) {
    struct pollfd wanted = {descriptor, events, 0};
    return repeat_masking_call(CALL(SYS_ppoll, (long)&wanted, descriptor >= 0, 0,
                                    (long)&broken->mask, sizeof(signal_bits)),
                               (struct timeout){2, deadline});
}

/* Delivers the program's pending signals. Looking at them would not do: another thread may take
   one that was sent to the process. */
static bool program_handler_ran(const struct broken_call *broken) {
    return await_descriptor(broken, -1, 0, 0) == -EINTR;
}

static long repeat_plain_call(const struct broken_call *broken, struct timeout timeout) {
    while (!program_handler_ran(broken)) {
        struct call_attempt attempt = attempt_until(broken->call, timeout, &broken->mask);
        if (!stop_alone_ended(attempt))
            return attempt.result;
    }
    return -EINTR;
}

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

/* POLLIN or POLLOUT for a call that waits on the descriptor in its first argument, else 0. */
static short awaited_event(long number) {
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
        return POLLIN;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_connect:
        return POLLOUT;
    default:
        return 0;
    }
}

static bool read_socket_option(long socket, int name, void *value, socklen_t size) {
    return ask(CALL(SYS_getsockopt, socket, SOL_SOCKET, name, (long)value, (long)&size)) == 0;
}

static uint64_t socket_deadline(const struct broken_call *broken, short event) {
    struct timeval timeout = {0};
    read_socket_option(broken->call.arguments[0], event == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO,
                       &timeout, sizeof timeout);
    if (!timeout.tv_sec && !timeout.tv_usec)
        return FOREVER;
    return deadline_after(broken->started_ns,
                          &(struct timespec){timeout.tv_sec, timeout.tv_usec * NS_PER_US});
}

/* SA_RESTART does not apply to a socket that has a timeout. */
static long resume_socket_call(const struct broken_call *broken, short event) {
    int socket = (int)broken->call.arguments[0];
    uint64_t deadline = socket_deadline(broken, event);
    if (deadline == FOREVER)
        return -EINTR;
    do {
        if (program_handler_ran(broken))
            return -EINTR;
        long ready = await_descriptor(broken, socket, event, deadline);
        if (ready < 0)
            return ready;
        if (!ready)
            break;
        struct call_attempt attempt = call_attempt(&broken->call, &broken->mask);
        if (!stop_alone_ended(attempt))
            return attempt.result;
    } while (monotonic_ns() < deadline);
    int domain = AF_UNIX;
    if (broken->call.number == SYS_connect)
        read_socket_option(socket, SO_DOMAIN, &domain, sizeof domain);
    return domain == AF_UNIX ? -EAGAIN : -EINPROGRESS;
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

/* A read or write, in the one form that all of them can be given. */
struct transfer {
    int descriptor; /* -1 for getrandom */
    short event;
    int flags;
    const struct iovec *pieces;
    size_t piece_count;
    struct iovec only_piece;
};

static bool describe_transfer(const struct system_call *call, struct transfer *transfer) {
    const long *arguments = call->arguments;
    *transfer = (struct transfer){
        .descriptor = (int)arguments[0],
        .event = awaited_event(call->number),
        .pieces = &transfer->only_piece,
        .piece_count = 1,
        .only_piece = {(void *)arguments[1], arguments[2]},
    };
    switch (call->number) {
    case SYS_getrandom:
        transfer->descriptor = -1;
        transfer->only_piece = (struct iovec){(void *)arguments[0], arguments[1]};
        transfer->flags = (int)arguments[2];
        return true;
    case SYS_sendto:
    case SYS_recvfrom:
        transfer->flags = (int)arguments[3];
        return true;
    case SYS_writev:
        transfer->pieces = (const struct iovec *)arguments[1];
        transfer->piece_count = (unsigned)arguments[2];
        return true;
    case SYS_sendmsg:
        transfer->pieces = ((const struct msghdr *)arguments[1])->msg_iov;
        transfer->piece_count = ((const struct msghdr *)arguments[1])->msg_iovlen;
        transfer->flags = (int)arguments[2];
        return true;
    default:
        return call->number == SYS_read || call->number == SYS_write;
    }
}

/* Fills in the call that moves a further piece, if this transfer is one that runs to its end
   unless a signal comes. */
static bool choose_continuation(const struct transfer *transfer, struct system_call *next) {
    long descriptor = transfer->descriptor;
    if (descriptor < 0) {
        *next = *CALL(SYS_getrandom, 0, 0, transfer->flags);
        return true;
    }
    bool writes = transfer->event == POLLOUT;
    struct stat status = {0};
    if (ask(CALL(SYS_fstat, descriptor, (long)&status)) ||
        ask(CALL(SYS_fcntl, descriptor, F_GETFL)) & O_NONBLOCK)
        return false;
    if (S_ISSOCK(status.st_mode)) {
        int type = 0;
        read_socket_option(descriptor, SO_TYPE, &type, sizeof type);
        *next = *CALL(writes ? SYS_sendto : SYS_recvfrom, descriptor, 0, 0,
                      transfer->flags | (writes ? MSG_NOSIGNAL : 0));
        return type == SOCK_STREAM && (writes || transfer->flags & MSG_WAITALL) &&
               !(transfer->flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB | MSG_FASTOPEN));
    }
    *next = *CALL(writes ? SYS_write : SYS_read, descriptor);
    if (writes)
        return S_ISFIFO(status.st_mode) ||
               (S_ISCHR(status.st_mode) &&
                ask(CALL(SYS_ioctl, descriptor, TCGETS, (long)&(struct termios){0})) == 0);
    enum { KMSG_MINOR = 11 }; /* unlike /dev/zero and /dev/urandom, it gives a record at a time */
    return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR &&
           minor(status.st_rdev) != KMSG_MINOR;
}

/* What follows the first `done` bytes in their piece; empty at the end of the transfer. */
static struct iovec next_piece(const struct transfer *transfer, size_t done) {
    for (size_t i = 0; i < transfer->piece_count; i++) {
        struct iovec piece = transfer->pieces[i];
        if (done < piece.iov_len)
            return (struct iovec){(char *)piece.iov_base + done, piece.iov_len - done};
        done -= piece.iov_len;
    }
    return (struct iovec){0};
}

static long resume_short_transfer(const struct broken_call *broken, long done) {
    struct transfer transfer;
    struct system_call next;
    if (!describe_transfer(&broken->call, &transfer) || !next_piece(&transfer, done).iov_len ||
        !choose_continuation(&transfer, &next))
        return done;
    bool has_descriptor = transfer.descriptor >= 0;
    uint64_t deadline = has_descriptor ? socket_deadline(broken, transfer.event) : FOREVER;
    for (;;) {
        struct iovec piece = next_piece(&transfer, done);
        if (!piece.iov_len || program_handler_ran(broken))
            return done;
        if (has_descriptor &&
            await_descriptor(broken, transfer.descriptor, transfer.event, deadline) <= 0)
            return done;
        next.arguments[has_descriptor] = (long)piece.iov_base;
        next.arguments[has_descriptor + 1] = (long)piece.iov_len;
        struct call_attempt attempt = call_attempt(&next, &broken->mask);
        if (stop_alone_ended(attempt))
            continue;
        if (attempt.result <= 0)
            return done;
        done += attempt.result;
        if (!attempt.broken_off && (size_t)attempt.result < piece.iov_len)
            return done;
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
        ask(CALL(SYS_rt_sigaction, __builtin_ctzll(pending) + 1, 0, (long)&action, sizeof pending));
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
