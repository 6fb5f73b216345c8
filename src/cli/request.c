/* The command's end of `cgc report`. The request is a signal that kills a process with no handler
   for it, so nothing is sent until the process is known to be ready. */
#include "cli/request.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/snapshot_format.h"
#include "cli/common.h"

/* A process declines while it is inside the allocator, so the request is repeated. */
enum { RETRY_MILLISECONDS = 10, MOST_ATTEMPTS = 1000 };

struct process_status {
    uid_t user; /* effective */
    bool is_stopped;
    bool handles_request;
    bool has_request_pending;
};

static const char *status_field(const char *status, const char *label) {
    const char *line = strstr(status, label);
    return line ? line + strlen(label) : "";
}

static bool has_request_signal(const char *mask) {
    return strtoull(mask, NULL, 16) >> (REQUEST_SIGNAL - 1) & 1;
}

static char *read_process_file(pid_t pid, const char *name) {
    char *path = formatted("/proc/%d/%s", pid, name);
    char *text = read_file(path, NULL);
    if (!text && (errno == ENOENT || errno == ESRCH))
        fail("there is no process %d", pid);
    free(path);
    return text;
}

static struct process_status read_status(pid_t pid) {
    char *text = read_process_file(pid, "status");
    if (!text)
        fail("cannot inspect process %d: %s", pid, strerror(errno));
    const char *after_real_user = strchrnul(status_field(text, "\nUid:\t"), '\t');
    char state = *status_field(text, "\nState:\t");
    if (state == 'Z' && strtol(status_field(text, "\nThreads:"), NULL, 10) <= 1)
        fail("process %d has ended", pid);
    struct process_status status = {
        .user = (uid_t)strtoul(after_real_user, NULL, 10),
        .is_stopped = state == 'T' || state == 't',
        .handles_request = has_request_signal(status_field(text, "\nSigCgt:")),
        .has_request_pending = has_request_signal(status_field(text, "\nShdPnd:"))};
    free(text);
    return status;
}

/* The list of mappings is unreadable or empty after setuid, or once the main thread has exited, and
   a static link leaves no name in it. The other user of the signal, glibc, ignores ours. */
static bool may_have_library(pid_t pid) {
    char *maps = read_process_file(pid, "maps");
    size_t size;
    char *path = formatted("/proc/%d/environ", pid);
    char *environment = read_file(path, &size);
    bool possible = !maps || !*maps || strstr(maps, "/libcgc.so") ||
                    (environment && memmem(environment, size, "CGC_MODE=", strlen("CGC_MODE=")));
    free(environment);
    free(path);
    free(maps);
    return possible;
}

static _Noreturn void fail_not_checked(pid_t pid) {
    fail("process %d is not being checked for leaks; start it with `cgc leaks`", pid);
}

static int listen_for_answer(uint32_t token) {
    struct sockaddr_un address;
    socklen_t size = request_address(token, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1))
        fail("cannot open a socket for the report: %s", strerror(errno));
    return listener;
}

static void send_request(pid_t pid, uint32_t token) {
    siginfo_t request = {.si_signo = REQUEST_SIGNAL, .si_code = SI_QUEUE};
    request.si_pid = getpid();
    request.si_uid = getuid();
    uint64_t value = (uint64_t)REQUEST_TAG << 32 | token;
    memcpy(&request.si_value, &value, sizeof value);
    if (syscall(SYS_rt_sigqueueinfo, pid, REQUEST_SIGNAL, &request) != 0 && errno != EAGAIN)
        fail("cannot signal process %d: %s", pid, strerror(errno));
}

/* Anyone can connect to an abstract socket; only the process's own user is listened to. */
static int accept_from(int listener, uid_t user) {
    if (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, RETRY_MILLISECONDS) <= 0)
        return -1;
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == user)
        return connection;
    close(connection);
    return -1;
}

static int connect_with(pid_t pid) {
    uint32_t token;
    if (getrandom(&token, sizeof token, 0) != sizeof token)
        fail("cannot get a random number: %s", strerror(errno));
    int listener = listen_for_answer(token);
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        struct process_status status = read_status(pid);
        if (geteuid() != 0 && geteuid() != status.user)
            fail("process %d belongs to another user", pid);
        if (!status.handles_request || (attempt == 0 && !may_have_library(pid)))
            fail_not_checked(pid);
        if (status.is_stopped && attempt == 0)
            fail("process %d is stopped; let it continue first", pid);
        if (!status.has_request_pending)
            send_request(pid, token);
        int connection = accept_from(listener, status.user);
        if (connection >= 0) {
            close(listener); /* so that late answers to repeated requests find nobody */
            return connection;
        }
    }
    fail("process %d does not answer; it must run under `cgc leaks`, in this network namespace",
         pid);
}

char *request_snapshot(pid_t pid, size_t *size) {
    int connection = connect_with(pid);
    char *snapshot = read_descriptor(connection, size);
    close(connection);
    if (!snapshot || *size == 0)
        fail("process %d gave no report; it must run under `cgc leaks`, as the same user", pid);
    return snapshot;
}
