/* Starting maps nothing and makes no system call, so a program that never allocates pays little. */
#include "collect/runtime.h"

#include <pthread.h>
#include <unistd.h>

#include "alloc/caches.h"
#include "base/log.h"
#include "base/options.h"
#include "collect/cycle.h"
#include "collect/pacer.h"
#include "collect/totals.h"
#include "heap/page_runs.h"
#include "mark/crew.h"

struct runtime runtime;
struct lock stacks_lock;

static struct lock start_lock;
static bool configured;

/* A program's preinit functions run before libc has set `environ`; then this waits. */
static void configure(void) {
    configured = environ != NULL;
    if (configured)
        options_load();
    options.stats |= options.audit;
    runtime.counts_calls = options.stats || options.stress || options.mode == MODE_LEAKS;
    if (runtime.counts_calls)
        caches_bypass_fast_paths();
    if (options.stats || options.mode == MODE_LEAKS)
        log_save_stderr();
    page_runs_set_limit(options.heap_limit);
    pacer_init();
}

void runtime_start_slowly(void) {
    lock_acquire(&start_lock);
    if (!runtime.started) {
        heap_init();
        configure();
        STORE_RELEASE(runtime.started, true);
    }
    lock_release(&start_lock);
}

static void lock_for_fork(void) {
    lock_own(&cycle_lock);
    lock_own(&stacks_lock);
    lock_own(&caches_lock);
    heap_lock_all();
    lock_own(&meta_lock);
}

static void unlock_after_fork(void) {
    lock_release(&meta_lock);
    heap_unlock_all();
    lock_release(&caches_lock);
    lock_release(&stacks_lock);
    lock_release(&cycle_lock);
}

static void unlock_in_child(void) {
    unlock_after_fork();
    caches_drop_others();
    crew_forget();
}

__attribute__((constructor(101))) static void load(void) {
    runtime_start();
    if (!configured)
        configure();
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_in_child);
}

__attribute__((destructor(101))) static void unload(void) {
    if (options.stats)
        totals_print();
}
