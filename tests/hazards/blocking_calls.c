/* A stop ends no blocking call early, and the program's own signals still do. */
#include "hazards/hazard.h"
#include "support/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

enum { SHORT_MS = 200, ENDLESS_MS = 1000 * 1000 };

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define TIMESPEC(ms) (&(struct timespec){(ms) / 1000, (ms) % 1000 * 1000000L})
#define TIMEVAL(ms) (&(struct timeval){(ms) / 1000, (ms) % 1000 * 1000L})

static const struct timespec *from_now(clockid_t clock, int ms) {
    static __thread struct timespec time;
    clock_gettime(clock, &time);
    long ns = time.tv_nsec + ms % 1000 * 1000000L;
    time = (struct timespec){time.tv_sec + ms / 1000 + ns / 1000000000, ns % 1000000000};
    return &time;
}

static int error_of(long result) {
    return result < 0 ? errno : 0;
}

static int socket_with_timeout(int ms) {
    int pair[2];
    CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, TIMEVAL(ms), sizeof(struct timeval));
    setsockopt(pair[0], SOL_SOCKET, SO_SNDTIMEO, TIMEVAL(ms), sizeof(struct timeval));
    return pair[0];
}

static int full_socket(int ms) {
    static const char filling[4096];
    int socket = socket_with_timeout(ms);
    while (send(socket, filling, sizeof filling, MSG_DONTWAIT) > 0)
        continue;
    return socket;
}

static int listener(int ms) {
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK_EQ(bind(server, (void *)&(struct sockaddr_un){.sun_family = AF_UNIX}, sizeof(short)), 0);
    CHECK_EQ(listen(server, 0), 0);
    setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, TIMEVAL(ms), sizeof(struct timeval));
    return server;
}

static int connect_to_full_listener(int ms) {
    struct sockaddr_un address;
    socklen_t length = sizeof address;
    getsockname(listener(ms), (void *)&address, &length);
    CHECK_EQ(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, length), 0);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, TIMEVAL(ms), sizeof(struct timeval));
    return connect(client, (void *)&address, length);
}

static int empty_pipe(void) {
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    return ends[0];
}

int __poll_chk(struct pollfd *set, nfds_t count, int ms, size_t room);

static const sigset_t no_signals;
static sem_t never_posted;
static int semaphores, queue;
static __thread char byte;
static __thread struct epoll_event event;
static __thread struct {
    long type;
    char text;
} message;

/* Each waits for `ms` and gives an error number: WAIT(name, the one for a timeout, the call). */
enum { NO_TIMEOUT = -1 };
#define WAITS                                                                                     \
    WAIT(poll, 0, error_of(poll(NULL, 0, ms)))                                                    \
    WAIT(fortified_poll, 0, error_of(__poll_chk(NULL, 0, ms, 0)))                                 \
    WAIT(raw_poll, 0, -raw_poll(ms))                                                              \
    WAIT(ppoll, 0, error_of(ppoll(NULL, 0, TIMESPEC(ms), NULL)))                                  \
    WAIT(ppoll_with_mask, 0, error_of(ppoll(NULL, 0, TIMESPEC(ms), &no_signals)))                 \
    WAIT(select, 0, error_of(select(0, NULL, NULL, NULL, TIMEVAL(ms))))                           \
    WAIT(pselect, 0, error_of(pselect(0, NULL, NULL, NULL, TIMESPEC(ms), &no_signals)))           \
    WAIT(epoll_wait, 0, error_of(epoll_wait(epoll_create(1), &event, 1, ms)))                     \
    WAIT(epoll_pwait, 0, error_of(epoll_pwait(epoll_create(1), &event, 1, ms, &no_signals)))      \
    WAIT(epoll_pwait2, 0, error_of(epoll_pwait2(epoll_create(1), &event, 1, TIMESPEC(ms), NULL))) \
    WAIT(nanosleep, 0, error_of(nanosleep(TIMESPEC(ms), NULL)))                                   \
    WAIT(usleep, 0, error_of(usleep(ms * 1000)))                                                  \
    WAIT(sleep, 0, sleep(ms / 1000 + 1) ? EINTR : 0)                                              \
    WAIT(thrd_sleep, 0, thrd_sleep(TIMESPEC(ms), NULL) ? EINTR : 0)                               \
    WAIT(sleep_until, 0,                                                                          \
         clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, from_now(CLOCK_MONOTONIC, ms), NULL))    \
    WAIT(sigtimedwait, EAGAIN, error_of(sigtimedwait(&no_signals, NULL, TIMESPEC(ms))))           \
    WAIT(sem_timedwait, ETIMEDOUT,                                                                \
         error_of(sem_timedwait(&never_posted, from_now(CLOCK_REALTIME, ms))))                    \
    WAIT(sem_clockwait, ETIMEDOUT,                                                                \
         error_of(sem_clockwait(&never_posted, CLOCK_MONOTONIC, from_now(CLOCK_MONOTONIC, ms))))  \
    WAIT(futex, ETIMEDOUT, error_of(syscall(SYS_futex, &(int){0}, FUTEX_WAIT, 0, TIMESPEC(ms))))  \
    WAIT(semtimedop, EAGAIN,                                                                      \
         error_of(semtimedop(semaphores, &(struct sembuf){0, -1, 0}, 1, TIMESPEC(ms))))           \
    WAIT(read_socket, EAGAIN, error_of(read(socket_with_timeout(ms), &byte, 1)))                  \
    WAIT(fgetc_socket, EAGAIN, error_of(fgetc(fdopen(socket_with_timeout(ms), "r"))))             \
    WAIT(recv, EAGAIN, error_of(recv(socket_with_timeout(ms), &byte, 1, 0)))                      \
    WAIT(recvfrom, EAGAIN, error_of(recvfrom(socket_with_timeout(ms), &byte, 1, 0, NULL, NULL)))  \
    WAIT(send, EAGAIN, error_of(send(full_socket(ms), &byte, 1, 0)))                              \
    WAIT(accept, EAGAIN, error_of(accept(listener(ms), NULL, NULL)))                              \
    WAIT(connect, EAGAIN, error_of(connect_to_full_listener(ms)))                                 \
    WAIT(pause, NO_TIMEOUT, error_of(pause()))                                                    \
    WAIT(sigsuspend, NO_TIMEOUT, error_of(sigsuspend(&no_signals)))                               \
    WAIT(sigwaitinfo, NO_TIMEOUT, error_of(sigwaitinfo(&no_signals, NULL)))                       \
    WAIT(semop, NO_TIMEOUT, error_of(semop(semaphores, &(struct sembuf){0, -1, 0}, 1)))           \
    WAIT(msgrcv, NO_TIMEOUT, error_of(msgrcv(queue, &message, 1, 0, 0)))                          \
    WAIT(sem_wait, NO_TIMEOUT, error_of(sem_wait(&never_posted)))                                 \
    WAIT(read_pipe, NO_TIMEOUT, error_of(read(empty_pipe(), &byte, 1)))

#define WAIT(name, timeout_error, call) \
    static int wait_in_##name(int ms) { \
        (void)ms;                       \
        return (int)(call);             \
    }
WAITS
#undef WAIT

static struct wait {
    const char *name;
    int timeout_error;
    int (*run)(int ms);
    pthread_t thread;
} waits[] = {
#define WAIT(name, timeout_error, call) {#name, timeout_error, wait_in_##name, 0},
    WAITS};

#define FOR_EACH_WAIT for (struct wait *wait = waits; wait < (&waits)[1]; wait++)

static __thread volatile sig_atomic_t signals_handled;

static void count_signal(int number) {
    signals_handled += number != 0;
}

static bool is_missing(const struct wait *wait) {
    return wait->run == wait_in_epoll_pwait2 && wait->run(0) == ENOSYS;
}

static void *say_that_it_is_missing(void *wait) {
    dprintf(STDOUT_FILENO, "case skipped: %s, which this system lacks\n",
            ((struct wait *)wait)->name);
    return NULL;
}

static void start_waits(void *(*run)(void *)) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    sem_init(&never_posted, 0, 0);
    semaphores = semget(IPC_PRIVATE, 1, 0600);
    queue = msgget(IPC_PRIVATE, 0600);
    start_constant_collection();
    FOR_EACH_WAIT {
        wait->thread = start_thread(is_missing(wait) ? say_that_it_is_missing : run, wait);
    }
}

static void finish_waits(void) {
    FOR_EACH_WAIT {
        join_thread(wait->thread);
    }
    stop_constant_collection();
    semctl(semaphores, 0, IPC_RMID);
    msgctl(queue, IPC_RMID, NULL);
}

static void *wait_for_timeout(void *argument) {
    struct wait *wait = argument;
    if (wait->timeout_error == NO_TIMEOUT)
        return NULL;
    double start = now_ms();
    int error = wait->run(SHORT_MS);
    double waited = now_ms() - start;
    enum { TICK_MS = 10 }; /* the kernel counts a socket's timeout in ticks */
    if (error != wait->timeout_error || waited < SHORT_MS - (error == EAGAIN ? TICK_MS : 0))
        FAIL("%s: %s after %.1f ms", wait->name, strerror(error), waited);
    return NULL;
}

TEST(waits_last_until_their_timeout) {
    start_waits(wait_for_timeout);
    finish_waits();
}

static void signal_this_thread_every(int ms) {
    struct sigevent target = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    target._sigev_un._tid = gettid();
    timer_t timer;
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &target, &timer), 0);
    timer_settime(timer, 0, &(struct itimerspec){*TIMESPEC(ms), *TIMESPEC(ms)}, NULL);
}

/* Most signals come during a stop. The first may come before the call, as it could natively. */
static void *wait_for_signal(void *argument) {
    struct wait *wait = argument;
    signal_this_thread_every(SHORT_MS);
    for (int turn = 0; turn < 3; turn++) {
        signals_handled = 0;
        int error = wait->run(ENDLESS_MS);
        if (error != EINTR || signals_handled < 1 || signals_handled > 2)
            FAIL("%s: %s after %d signals", wait->name, strerror(error), signals_handled);
    }
    return NULL;
}

TEST(waits_end_for_the_programs_own_signals) {
    start_waits(wait_for_signal);
    finish_waits();
}

static void *wait_to_be_cancelled(void *argument) {
    struct wait *wait = argument;
    bool cancellable = wait->run != wait_in_raw_poll && wait->run != wait_in_futex &&
                       wait->run != wait_in_semop && wait->run != wait_in_semtimedop;
    if (cancellable)
        FAIL("%s: %s", wait->name, strerror(wait->run(ENDLESS_MS)));
    return NULL;
}

TEST(waits_can_be_cancelled) {
    start_waits(wait_to_be_cancelled);
    await_cycles(10);
    FOR_EACH_WAIT {
        pthread_cancel(wait->thread);
    }
    finish_waits();
}

static atomic_int sleepers_started, sleepers_woken;

static void *sleep_until_signalled(void *unused) {
    pthread_sigmask(SIG_SETMASK, &no_signals, NULL);
    sleepers_started++;
    CHECK_EQ(wait_in_epoll_wait(ENDLESS_MS), EINTR);
    CHECK_GE(signals_handled, 1);
    sleepers_woken++;
    return unused;
}

TEST(a_signal_for_the_process_wakes_only_the_thread_that_handles_it) {
    enum { SLEEPERS = 8 };
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    start_constant_collection();
    for (int i = 0; i < SLEEPERS; i++)
        start_thread(sleep_until_signalled, NULL);
    /* With no collector either, a thread that unblocks a signal can take it from one it woke. */
    while (sleepers_started < SLEEPERS)
        usleep(1000);
    await_cycles(10);
    while (sleepers_woken < SLEEPERS) {
        usleep(3000);
        kill(getpid(), SIGUSR1);
    }
}

static void *nap_forever(void *unused) {
    pthread_sigmask(SIG_SETMASK, &no_signals, NULL);
    for (;;)
        CHECK_EQ(nanosleep(&(struct timespec){0, 20000}, NULL), 0);
    return unused;
}

/* An ignored signal makes the kernel leave the call and enter it again, unseen by the program. */
TEST(a_stop_may_come_while_the_kernel_restarts_a_call) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    start_thread(nap_forever, NULL);
    for (int turn = 0; turn < 1500; turn++) {
        for (int i = 0; i < 100 + turn % 100; i++)
            kill(getpid(), SIGCHLD);
        run_cycle();
    }
}

/* With a lost signal this hangs. */
TEST(sigsuspend_misses_no_signal) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    start_constant_collection();
    for (unsigned long first = GC_get_gc_no(); GC_get_gc_no() < first + 200;) {
        signals_handled = 0;
        raise(SIGUSR1);
        sigsuspend(&no_signals);
        CHECK_EQ(signals_handled, 1);
    }
}

enum { TRANSFER_BYTES = 2 * MIB, TRANSFER_PIECES = 16 };
static unsigned char sent[TRANSFER_BYTES], received[TRANSFER_BYTES];

static void *receive_slowly(void *descriptor) {
    for (size_t done = 0; done < TRANSFER_BYTES;) {
        size_t piece = TRANSFER_BYTES / TRANSFER_PIECES;
        ssize_t length = read(*(int *)descriptor, received + done, piece - done % piece);
        CHECK_GE(length, 1);
        done += length;
        if (done % piece == 0)
            await_cycles(1);
    }
    return NULL;
}

static void *send_slowly(void *descriptor) {
    for (size_t piece = TRANSFER_BYTES / TRANSFER_PIECES, done = 0; done < TRANSFER_BYTES;
         done += piece) {
        CHECK_EQ(write(*(int *)descriptor, sent + done, piece), piece);
        await_cycles(1);
    }
    return NULL;
}

#define CHECK_WHOLE_TRANSFER(peer, descriptor, call)          \
    do {                                                      \
        memset(received, 0, sizeof received);                 \
        pthread_t thread = start_thread(peer, &(descriptor)); \
        CHECK_EQ(call, TRANSFER_BYTES);                       \
        join_thread(thread);                                  \
        CHECK_EQ(memcmp(sent, received, TRANSFER_BYTES), 0);  \
    } while (0)

TEST(large_transfers_are_whole) {
    int pipe_ends[2];
    int pair[2];
    CHECK_EQ(pipe(pipe_ends) | socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    start_constant_collection();
    CHECK_EQ(getrandom(sent, sizeof sent, 0), sizeof sent);
    CHECK_EQ(read(open("/dev/urandom", O_RDONLY), sent, sizeof sent), sizeof sent);
    struct iovec pieces[] = {{sent, 100}, {sent, 0}, {sent + 100, MIB - 100}, {sent + MIB, MIB}};
    struct msghdr whole = {.msg_iov = pieces, .msg_iovlen = 4};
    CHECK_WHOLE_TRANSFER(receive_slowly, pipe_ends[0], write(pipe_ends[1], sent, sizeof sent));
    CHECK_WHOLE_TRANSFER(receive_slowly, pipe_ends[0], writev(pipe_ends[1], pieces, 4));
    CHECK_WHOLE_TRANSFER(receive_slowly, pair[0], send(pair[1], sent, sizeof sent, 0));
    CHECK_WHOLE_TRANSFER(receive_slowly, pair[0], sendmsg(pair[1], &whole, 0));
    CHECK_WHOLE_TRANSFER(send_slowly, pair[0],
                         recv(pair[1], received, sizeof received, MSG_WAITALL));
}

TEST(a_write_is_still_cut_short_by_a_signal_a_timeout_or_a_full_buffer) {
    int pipe_ends[2];
    CHECK_EQ(pipe(pipe_ends), 0);
    int capacity = fcntl(pipe_ends[0], F_GETPIPE_SZ);
    start_constant_collection();
    ssize_t length = write(socket_with_timeout(SHORT_MS), sent, sizeof sent);
    CHECK(length > 0 && length < TRANSFER_BYTES);

    fcntl(pipe_ends[1], F_SETFL, O_NONBLOCK);
    for (unsigned long first = GC_get_gc_no(); GC_get_gc_no() < first + 50;) {
        CHECK_EQ(write(pipe_ends[1], sent, sizeof sent), capacity);
        CHECK_EQ(read(pipe_ends[0], received, sizeof received), capacity);
    }
    fcntl(pipe_ends[1], F_SETFL, 0);

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART},
              NULL);
    signal_this_thread_every(SHORT_MS);
    CHECK_EQ(write(pipe_ends[1], sent, sizeof sent), capacity);
    CHECK_GE(signals_handled, 1);
}

TEST(select_reports_the_time_left_and_the_ready_descriptor) {
    int pipe_ends[2];
    CHECK_EQ(pipe(pipe_ends), 0);
    start_constant_collection();
    start_thread(send_slowly, &pipe_ends[1]);
    int idle = empty_pipe();
    fd_set ready;
    struct timeval *left = TIMEVAL(ENDLESS_MS);
    for (size_t done = 0; done < TRANSFER_BYTES; done += read(pipe_ends[0], received, MIB)) {
        FD_ZERO(&ready);
        FD_SET(idle, &ready);
        FD_SET(pipe_ends[0], &ready);
        CHECK_EQ(select(FD_SETSIZE, &ready, NULL, NULL, left), 1);
        CHECK(FD_ISSET(pipe_ends[0], &ready) && !FD_ISSET(idle, &ready));
    }
    CHECK(left->tv_sec > 0 && left->tv_sec < ENDLESS_MS / 1000);
    left = TIMEVAL(50);
    CHECK_EQ(select(0, NULL, NULL, NULL, left), 0);
    CHECK(!left->tv_sec && !left->tv_usec);
}
