/* The ways to the command. They run in a helper process, and so are free with descriptors. */
#include "leak/delivery.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "leak/start_up.h"
#include "os/helper.h"

/* A requester that stops reading holds one of the program's threads up for this long. */
enum { SEND_SECONDS = 5 };

static void send_snapshot(int socket, const struct buffer *snapshot) {
    for (size_t sent = 0; sent < snapshot->size;) {
        long count =
            syscall(SYS_write, socket, (char *)snapshot->data + sent, snapshot->size - sent);
        if (count <= 0)
            return;
        sent += count;
    }
}

/* After chroot or an upgrade, the path names another program. */
static bool command_is_unchanged(void) {
    struct stat now;
    return start_up.command && stat(start_up.command, &now) == 0 &&
           now.st_dev == start_up.command_file.st_dev && now.st_ino == start_up.command_file.st_ino;
}

static pid_t spawn_command(const char *const *arguments) {
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    signal(SIGCHLD, SIG_DFL);
    pid_t pid;
    return posix_spawn(&pid, start_up.command, NULL, &attributes, (char *const *)arguments,
                       start_up.command_environment) == 0
               ? pid
               : -1;
}

static bool prepare_for_command(void) {
    if (!command_is_unchanged())
        return false;
    /* Files may still be wanted when there is nowhere left for the text. */
    int log = log_open();
    dup2(log >= 0 ? log : open("/dev/null", O_WRONLY), STDERR_FILENO);
    fcntl(STDERR_FILENO, F_SETFD, 0);
    closefrom(STDERR_FILENO + 1);
    close(STDIN_FILENO);
    return true;
}

static bool await_command(pid_t pid, int *status) {
    return pid > 0 && TEMP_FAILURE_RETRY(syscall(SYS_wait4, pid, status, 0, NULL)) == pid;
}

static int render(struct helper *helper) {
    int ends[2];
    if (!prepare_for_command() || pipe2(ends, 0) != 0 || fcntl(ends[1], F_SETFD, FD_CLOEXEC) != 0)
        return RENDER_FAILED;
    pid_t renderer = spawn_command((const char *[]){start_up.command, RENDER_COMMAND, NULL});
    close(ends[0]);
    if (renderer < 0)
        return RENDER_FAILED;
    send_snapshot(ends[1], helper->context);
    close(ends[1]);

    int status;
    if (!await_command(renderer, &status))
        return RENDER_FAILED;
    /* Whoever interrupted the report, or stopped reading it, does not want it printed again. */
    if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGINT || WTERMSIG(status) == SIGPIPE))
        return RENDER_LEAKS;
    return WIFEXITED(status) ? WEXITSTATUS(status) : RENDER_FAILED;
}

enum render_status deliver_to_renderer(const struct buffer *snapshot) {
    int status = helper_run(&(struct helper){.run = render, .context = (void *)snapshot});
    return status == RENDER_NO_LEAKS || status == RENDER_LEAKS ? status : RENDER_FAILED;
}

static int inspect(struct helper *helper) {
    return prepare_for_command() && await_command(spawn_command(helper->context), NULL);
}

void deliver_to_inspector(const char *program, const char *search_path, bool is_preloaded) {
    const char *arguments[] = {start_up.command,
                               INSPECT_COMMAND,
                               "--",
                               program,
                               search_path,
                               is_preloaded ? "yes" : "no",
                               NULL};
    helper_run(&(struct helper){.run = inspect, .context = arguments});
}

struct request {
    uint32_t token;
    const struct buffer *(*take)(void *context);
    void *context;
    const struct buffer *snapshot;
};

/* The rule for debuggers: a process that has changed user, or asked for privacy, is root's. */
static bool peer_may_inspect(int connection) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || (peer.uid == geteuid() && prctl(PR_GET_DUMPABLE) == 1));
}

static int answer(struct helper *helper) {
    const struct request *request = helper->context;
    struct sockaddr_un address;
    size_t size = request_address(request->token, &address);
    closefrom(0);
    int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    struct timeval patience = {.tv_sec = SEND_SECONDS};
    if (setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        syscall(SYS_connect, connection, &address, size) != 0 || !peer_may_inspect(connection))
        return 1;
    helper_ask_for_assistance(helper);
    if (request->snapshot)
        send_snapshot(connection, request->snapshot);
    return 0;
}

static void take_snapshot(struct helper *helper) {
    struct request *request = helper->context;
    request->snapshot = request->take(request->context);
}

void deliver_to_requester(uint32_t token, const struct buffer *(*take)(void *context),
                          void *context) {
    struct request request = {token, take, context, NULL};
    helper_run(&(struct helper){.run = answer, .assist = take_snapshot, .context = &request});
}
