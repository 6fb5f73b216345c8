/* Waits for the descriptor in ppoll, which can keep a deadline, and then makes the call again. */
#include "world/transfers.h"

#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <termios.h>

short awaited_event(long number) {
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

long resume_socket_call(const struct broken_call *broken, short event) {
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

long resume_short_transfer(const struct broken_call *broken, long done) {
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
