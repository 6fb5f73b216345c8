/* The waiting half of a lock. */
#include "base/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"

enum { SPINS_BEFORE_SLEEP = 100 };

__thread unsigned locks_held;

void futex_wait(uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    struct timespec timeout = timespec_from_ns(timeout_ns);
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
