/* A lock that spins briefly and then sleeps, and the futex calls beneath it. All keep errno. */
#ifndef CGC_BASE_LOCK_H
#define CGC_BASE_LOCK_H

#include <sys/single_threaded.h>

#include "base/clock.h"

/* Zero is unlocked. */
struct lock {
    uint32_t state;
    uint32_t depth;    /* times that `owner` has taken it again */
    const void *owner; /* only while it is held by lock_own */
};

enum { LOCK_FREE, LOCK_HELD, LOCK_AWAITED };

/* How many locks this thread holds or awaits: a signal handler must take none unless it is 0. */
extern INTERNAL __thread unsigned locks_held;

/* Sleeps while *word == expected, for at most `timeout_ns` unless that is 0. May wake early. */
void futex_wait(uint32_t *word, uint32_t expected, uint64_t timeout_ns);
void futex_wake(uint32_t *word, int waiters);
/* One step of a busy wait. */
void spin_pause(void);

void lock_wait(struct lock *lock);

/* With one thread, no step of a lock needs to be atomic. */
static inline bool lock_grab(struct lock *lock) {
    if (__libc_single_threaded && LIKELY(lock->state == LOCK_FREE)) {
        lock->state = LOCK_HELD;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        return true;
    }
    uint32_t expected = LOCK_FREE;
    return __atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static inline void lock_acquire(struct lock *lock) {
    locks_held++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (UNLIKELY(!lock_grab(lock)))
        lock_wait(lock);
}

/* Takes the lock so that this thread may take it again: fork handlers that run inside ours
   allocate, and so does a thread that is stopping the others. */
static inline void lock_own(struct lock *lock) {
    lock_acquire(lock);
    STORE_RELAXED(lock->owner, &locks_held);
}

static inline bool lock_try_own(struct lock *lock) {
    locks_held++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bool taken = lock_grab(lock);
    if (taken)
        STORE_RELAXED(lock->owner, &locks_held);
    locks_held -= !taken;
    return taken;
}

static inline void lock_release(struct lock *lock) {
    if (UNLIKELY(lock->depth)) {
        lock->depth--;
        locks_held--;
        return;
    }
    STORE_RELAXED(lock->owner, NULL);
    if (__libc_single_threaded)
        STORE_RELEASE(lock->state, LOCK_FREE);
    else if (UNLIKELY(__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) ==
                      LOCK_AWAITED))
        futex_wake(&lock->state, 1);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    locks_held--;
}

#endif
