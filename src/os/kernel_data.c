/* Reads back what the kernel holds for the program. It never asks a file system about a
   descriptor, since a stopped thread may be its server, and passes no cancellation point.
   Only an error that means "not that sort of descriptor" or "no more data" is taken for an
   answer. */
#include "os/kernel_data.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mqueue.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "os/proc.h"

enum { CHUNK_BYTES = 65536, OVERLAP = sizeof(uintptr_t), UNKNOWN_OPTION = INT_MIN };

struct reader {
    range_visitor *visit;
    void *context;
    struct meta_array text;
    char *chunk; /* the end of the previous chunk lies before it */
    bool saw_io_uring, saw_withheld;
};

static void visit_chunk(struct reader *reader, size_t size) {
    char *start = reader->chunk - OVERLAP;
    reader->visit(reader->context, (uintptr_t)start, (uintptr_t)reader->chunk + size);
    memmove(start, start + size, OVERLAP);
}

/* Visits the hexadecimal number after each `label` in the text. */
static void visit_numbers(struct reader *reader, const char *label) {
    for (char *at = reader->text.items; (at = strstr(at, label));) {
        uintptr_t number = strtoull(at + strlen(label), &at, 16);
        memcpy(reader->chunk, &number, sizeof number);
        visit_chunk(reader, sizeof number);
    }
}

static bool visit_information(struct reader *reader, int descriptor, const char *label) {
    char path[48];
    (void)snprintf(path, sizeof path, "/proc/thread-self/fdinfo/%d", descriptor);
    if (!proc_read(path, &reader->text))
        return false;
    visit_numbers(reader, label);
    return true;
}

/* -1 if that is not known. */
static int waiting_bytes(int descriptor) {
    int size = -1;
    ioctl(descriptor, FIONREAD, &size);
    return size;
}

static bool visit_pipe(struct reader *reader, int source, int capacity) {
    if (waiting_bytes(source) == 0 || (fcntl(source, F_GETFL) & O_ACCMODE) == O_WRONLY)
        return true;
    int copy[2];
    if (pipe2(copy, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    if (fcntl(copy[1], F_SETPIPE_SZ, capacity) >= 0 &&
        syscall(SYS_tee, source, copy[1], capacity, SPLICE_F_NONBLOCK) >= 0)
        for (long size; (size = syscall(SYS_read, copy[0], reader->chunk, CHUNK_BYTES)) > 0;)
            visit_chunk(reader, size);
    bool copied = errno == EAGAIN;
    proc_close(copy[0]);
    proc_close(copy[1]);
    return copied;
}

static int socket_option(int socket, int name) {
    int value = UNKNOWN_OPTION;
    getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static long peek(int socket, char *chunk) {
    return syscall(SYS_recvfrom, socket, chunk, CHUNK_BYTES, MSG_PEEK | MSG_DONTWAIT, NULL, NULL);
}

/* Peeking would clear a pending error: on a stream past its last byte, on others at once. */
static bool visit_socket(struct reader *reader, int socket) {
    long left = waiting_bytes(socket);
    if (left == 0 || (left < 0 && (errno == EINVAL /* it listens */ || errno == EBADF)))
        return true;
    int domain = socket_option(socket, SO_DOMAIN);
    if (domain != AF_UNIX || left < 0)
        return domain != AF_UNIX && domain != UNKNOWN_OPTION;
    if (socket_option(socket, SO_TYPE) != SOCK_STREAM) {
        struct pollfd state = {.fd = socket};
        if (syscall(SYS_ppoll, &state, 1, &(struct timespec){0}, NULL, 0) < 0)
            return false;
        if (state.revents & POLLERR)
            return reader->saw_withheld = true;
        left = PTRDIFF_MAX;
    }
    int offset = socket_option(socket, SO_PEEK_OFF);
    if (offset == UNKNOWN_OPTION ||
        setsockopt(socket, SOL_SOCKET, SO_PEEK_OFF, &(int){0}, sizeof offset) != 0)
        return false;
    long size = 0;
    for (; left > 0 && (size = peek(socket, reader->chunk)) > 0; left -= size)
        visit_chunk(reader, size);
    bool complete = size >= 0 || errno == EAGAIN;
    setsockopt(socket, SOL_SOCKET, SO_PEEK_OFF, &offset, sizeof offset);
    return complete;
}

/* A POSIX message queue cannot be looked into. */
static bool may_hold_messages(int descriptor) {
    struct mq_attr attributes;
    if (syscall(SYS_mq_getsetattr, descriptor, NULL, &attributes) != 0)
        return errno != EBADF;
    return attributes.mq_curmsgs;
}

static bool visit_descriptor(void *context, int descriptor) {
    struct reader *reader = context;
    char path[48], target[64] = "";
    (void)snprintf(path, sizeof path, "/proc/thread-self/fd/%d", descriptor);
    if (readlink(path, target, sizeof target - 1) < 0 && errno != ENAMETOOLONG)
        return false;
    if (strcmp(target, "anon_inode:[eventpoll]") == 0)
        return visit_information(reader, descriptor, "data:");
    if (strcmp(target, "anon_inode:[eventfd]") == 0)
        return visit_information(reader, descriptor, "eventfd-count:");
    if (starts_with(target, "socket:"))
        return visit_socket(reader, descriptor);
    int capacity = fcntl(descriptor, F_GETPIPE_SZ);
    if (capacity > 0)
        return visit_pipe(reader, descriptor, capacity);
    if (errno != EBADF)
        return false;
    reader->saw_io_uring |= strcmp(target, "anon_inode:[io_uring]") == 0;
    reader->saw_withheld |= strrchr(target, '/') == target && may_hold_messages(descriptor);
    return true;
}

/* Each timer has a line "signal: NUMBER/VALUE". A kernel without checkpointing has no list. */
static bool visit_timers(struct reader *reader) {
    if (!proc_read("/proc/self/timers", &reader->text))
        return errno == ENOENT;
    visit_numbers(reader, "/");
    return true;
}

enum kernel_data_result kernel_data_visit(range_visitor *visit, void *context) {
    char *buffer = meta_alloc(OVERLAP + CHUNK_BYTES);
    if (!buffer)
        return KERNEL_DATA_FAILED;
    struct reader reader = {.visit = visit, .context = context, .chunk = buffer + OVERLAP};
    bool complete =
        visit_timers(&reader) && proc_list("/proc/thread-self/fd", visit_descriptor, &reader);
    meta_array_free(&reader.text, 1);
    meta_free(buffer, OVERLAP + CHUNK_BYTES);
    if (!complete)
        return KERNEL_DATA_FAILED;
    if (reader.saw_io_uring)
        return KERNEL_DATA_IO_URING;
    return reader.saw_withheld ? KERNEL_DATA_WITHHELD : KERNEL_DATA_COMPLETE;
}
