/* The waiting half of a lock. */
#include "base/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"

enum { SPINS_BEFORE_SLEEP = 100, NS_PER_SECOND = 1000000000 };

__thread unsigned locks_held;

void futex_wait(uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_SECOND),
                               (long)(timeout_ns % NS_PER_SECOND)};
    int saved_errno = errno;
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout_ns ? &timeout : NULL, NULL, 0);
    errno = saved_errno;
}

void futex_wake(uint32_t *word, int waiters) {
    /* Waiters would sleep for good. glibc aborts here too. */
    if (syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, waiters, NULL, NULL, 0) < 0)
        log_fatal("the kernel refuses futex calls");
}

void spin_pause(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t monotonic_ns_rounded_up(void) {
    enum { LONGEST_TICK_NS = 10000000 };
    return read_clock(CLOCK_MONOTONIC_COARSE) + LONGEST_TICK_NS;
}

void lock_wait(struct lock *lock) {
    if (LOAD_RELAXED(lock->owner) == &locks_held) {
        lock->depth++;
        return;
    }
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
        if (LOAD_RELAXED(lock->state) == LOCK_FREE && lock_grab(lock))
            return;
        spin_pause();
    }
    while (__atomic_exchange_n(&lock->state, LOCK_AWAITED, __ATOMIC_ACQUIRE) != LOCK_FREE)
        futex_wait(&lock->state, LOCK_AWAITED, 0);
}
