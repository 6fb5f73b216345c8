/* The waits of waiting_calls.def as system calls, with the differences that their manuals list. */
#include "api/direct_waits.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/basics.h"

enum { MASK_BYTES = sizeof(uint64_t) };

static int cancellable(long number, long a, long b, long c, long d, long e, long f) {
    int type;
    // NOLINTNEXTLINE(cert-pos47-c): around one system call, as in glibc's cancellation points
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    long result = syscall(number, a, b, c, d, e, f);
    pthread_setcanceltype(type, NULL);
    return (int)result;
}

/* The kernel writes the time that is left, and the caller's is constant. */
#define COPY_OF(timeout) \
    ((timeout) ? (long)&(struct timespec){(timeout)->tv_sec, (timeout)->tv_nsec} : 0)

static int direct_ppoll(void *set, nfds_t count, const struct timespec *timeout, void *mask) {
    return cancellable(SYS_ppoll, (long)set, (long)count, COPY_OF(timeout), (long)mask, MASK_BYTES,
                       0);
}

static int direct_ppoll_chk(void *set, nfds_t count, const struct timespec *timeout, void *mask,
                            size_t room) {
    if (room / sizeof(struct pollfd) < count)
        abort();
    return direct_ppoll(set, count, timeout, mask);
}

static int direct_pselect(int limit, void *in, void *out, void *odd, const struct timespec *timeout,
                          void *mask) {
    long mask_and_size[] = {(long)mask, MASK_BYTES};
    return cancellable(SYS_pselect6, limit, (long)in, (long)out, (long)odd, COPY_OF(timeout),
                       (long)mask_and_size);
}

static int direct_epoll_pwait(int epoll, void *events, int count, int ms, void *mask) {
    return cancellable(SYS_epoll_pwait, epoll, (long)events, count, ms, (long)mask, MASK_BYTES);
}

static int direct_epoll_wait(int epoll, void *events, int count, int ms) {
    return direct_epoll_pwait(epoll, events, count, ms, NULL);
}

static int direct_epoll_pwait2(int epoll, void *events, int count, void *timeout, void *mask) {
    return cancellable(SYS_epoll_pwait2, epoll, (long)events, count, (long)timeout, (long)mask,
                       MASK_BYTES);
}

static int direct_sigsuspend(void *mask) {
    return cancellable(SYS_rt_sigsuspend, (long)mask, MASK_BYTES, 0, 0, 0, 0);
}

static int direct_sigtimedwait(void *set, siginfo_t *info, void *timeout) {
    int signal =
        cancellable(SYS_rt_sigtimedwait, (long)set, (long)info, (long)timeout, MASK_BYTES, 0, 0);
    if (signal > 0 && info && info->si_code == SI_TKILL) /* as `raise` sends it */
        info->si_code = SI_USER;
    return signal;
}

static int direct_semtimedop(int set, void *steps, size_t count, void *timeout) {
    return (int)syscall(SYS_semtimedop, set, steps, count, timeout);
}

/* A static program that can fork has libc's definition, which prevails over the wrapper. */
static int ignore_fork_handlers(void) {
    return 0;
}

static long not_implemented(void) {
    errno = ENOSYS;
    return -1;
}

void *direct_definition(const char *name) {
    static const struct {
        const char *name;
        void *function;
    } definitions[] = {
        {"ppoll", direct_ppoll},
        {"__ppoll_chk", direct_ppoll_chk},
        {"pselect", direct_pselect},
        {"epoll_wait", direct_epoll_wait},
        {"epoll_pwait", direct_epoll_pwait},
        {"epoll_pwait2", direct_epoll_pwait2},
        {"sigsuspend", direct_sigsuspend},
        {"sigtimedwait", direct_sigtimedwait},
        {"semtimedop", direct_semtimedop},
        {"__register_atfork", ignore_fork_handlers},
    };
    for (size_t i = 0; i < LENGTH_OF(definitions); i++)
        if (strcmp(definitions[i].name, name) == 0)
            return definitions[i].function;
    return not_implemented;
}
