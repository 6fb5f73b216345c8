/* Waits and forks while another thread collects. It is linked without libcgc.so, so that most libc
   calls are not wrapped. The status is the line that failed. */
#include <cgc.h>
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../support/library_lock.h"

#define REQUIRE(condition) ((condition) ? (void)0 : exit(__LINE__))

enum { WAIT_MS = 10, WAIT_US = WAIT_MS * 1000, WAIT_NS = WAIT_US * 1000 };

static void *collect_forever(void *unused) {
    for (;; usleep(100)) {
        lock_library();
        usleep(1000);
        GC_gcollect();
        unlock_library();
    }
    return unused;
}

static void sleep_without_wrappers(void) {
    REQUIRE(poll(NULL, 0, WAIT_MS) == 0 && usleep(WAIT_US) == 0);
    REQUIRE(select(0, NULL, NULL, NULL, &(struct timeval){0, WAIT_US}) == 0);
    sem_t never_posted;
    sem_init(&never_posted, 0, 0);
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_nsec += soon.tv_nsec < 900000000 ? WAIT_NS : 0;
    REQUIRE(sem_timedwait(&never_posted, &soon) && errno == ETIMEDOUT);
}

static volatile sig_atomic_t has_rung;

static void ring(int signal) {
    has_rung = signal;
}

static void wait_with_timeouts_and_masks(int epoll) {
    static const struct timespec timeout = {0, WAIT_NS};
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    REQUIRE(epoll_wait(epoll, &event, 1, WAIT_MS) == 0);
    REQUIRE(epoll_pwait(epoll, &event, 1, WAIT_MS, &none) == 0);
    REQUIRE(epoll_pwait2(epoll, &event, 1, &timeout, &none) == 0 || errno == ENOSYS);
    REQUIRE(ppoll(NULL, 0, &timeout, &none) == 0);
    REQUIRE(pselect(0, NULL, NULL, NULL, &timeout, &none) == 0);
    REQUIRE(sigtimedwait(&none, NULL, &timeout) < 0 && errno == EAGAIN);

    int set = semget(IPC_PRIVATE, 1, 0600);
    int error = semtimedop(set, &(struct sembuf){.sem_op = -1}, 1, &timeout) ? errno : 0;
    semctl(set, 0, IPC_RMID);
    REQUIRE(error == EAGAIN);

    has_rung = 0;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = WAIT_US}, NULL);
    REQUIRE(sigsuspend(&none) < 0 && has_rung);
}

static void fork_and_wait(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(!GC_malloc(1));
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void *wait_forever(void *unused) {
    ppoll(NULL, 0, NULL, NULL);
    return unused;
}

int main(void) {
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ring}, NULL);
    pthread_t collector, waiter;
    pthread_create(&collector, NULL, collect_forever, NULL);
    pthread_create(&waiter, NULL, wait_forever, NULL);
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    for (int round = 0; round < 3 || GC_get_gc_no() < 50; round++) {
        sleep_without_wrappers();
        wait_with_timeouts_and_masks(epoll);
        fork_and_wait();
    }
    void *result;
    REQUIRE(!pthread_cancel(waiter) && !pthread_join(waiter, &result));
    REQUIRE(result == PTHREAD_CANCELED);
    return 0;
}
