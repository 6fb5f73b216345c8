/* Holds every lock across a fork, so that the child finds the heap whole. */
#include "collect/forks.h"

#include <pthread.h>
#include <sys/single_threaded.h>

#include "alloc/caches.h"
#include "collect/cycle.h"
#include "collect/runtime.h"
#include "mark/crew.h"
#include "os/write_tracker.h"

/* glibc's lock on its list of streams, which is recursive. */
void streams_lock(void) __asm__("_IO_list_lock");
void streams_unlock(void) __asm__("_IO_list_unlock");
void streams_reset_lock(void) __asm__("_IO_list_resetlock");

/* A signal handler or a callback that forks inside one of our locks can wait for none of them. */
static __thread unsigned unlocked_forks;
static __thread bool locked_streams;

/* `fork` takes the streams' lock next. A thread that has it may be waiting for a cycle, and a
   cycle's callback may be waiting for it, so neither is held while waiting for the other. */
static void lock_streams_and_cycles(void) {
    for (;; streams_unlock()) {
        lock_acquire(&cycle_lock);
        lock_release(&cycle_lock);
        streams_lock();
        if (lock_try_own(&cycle_lock))
            return;
    }
}

static void lock_for_fork(void) {
    if (locks_held) {
        unlocked_forks++;
        return;
    }
    locked_streams = !__libc_single_threaded;
    if (locked_streams)
        lock_streams_and_cycles();
    else
        lock_own(&cycle_lock);
    lock_own(&stacks_lock);
    lock_own(&caches_lock);
    heap_lock_all();
    lock_own(&meta_lock);
}

/* False if no lock was taken. */
static bool unlock_after_fork(void (*release_streams)(void)) {
    if (unlocked_forks) {
        unlocked_forks--;
        return false;
    }
    lock_release(&meta_lock);
    heap_unlock_all();
    lock_release(&caches_lock);
    lock_release(&stacks_lock);
    lock_release(&cycle_lock);
    if (locked_streams)
        release_streams();
    return true;
}

static void unlock_in_parent(void) {
    unlock_after_fork(streams_unlock);
}

static void unlock_in_child(void) {
    if (!unlock_after_fork(streams_reset_lock))
        return;
    caches_drop_others();
    crew_forget();
    tracker_close();
}

START_UP void forks_prepare(void) {
    static bool prepared;
    if (!__atomic_exchange_n(&prepared, true, __ATOMIC_RELAXED))
        pthread_atfork(lock_for_fork, unlock_in_parent, unlock_in_child);
}
