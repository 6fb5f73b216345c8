/* Starting maps nothing and makes no system call, so a program that never allocates pays little. */
#include "collect/runtime.h"

#include <unistd.h>

#include "alloc/caches.h"
#include "base/log.h"
#include "base/options.h"
#include "collect/forks.h"
#include "collect/pacer.h"
#include "collect/quarantine.h"
#include "collect/totals.h"
#include "heap/page_runs.h"

struct runtime runtime;
struct lock stacks_lock;

static struct lock start_lock;
static bool configured;

/* A program's preinit functions run before libc has set `environ`; then this waits. */
static START_UP void configure(void) {
    configured = environ != NULL;
    if (configured)
        options_load();
    options.stats |= options.audit;
    options.diagnose &= options.mode == MODE_PROTECT;
    bool tracks = options_track_stacks();
    runtime.counts_calls = options.stats || options.stress || tracks;
    if (runtime.counts_calls)
        caches_bypass_fast_paths();
    if (options.stats || tracks)
        log_save_stderr();
    page_runs_set_limit(options.heap_limit);
    pacer_init();
    if (options.mode == MODE_PROTECT)
        quarantine_start();
}

START_UP void runtime_start_slowly(void) {
    lock_acquire(&start_lock);
    if (!runtime.started) {
        heap_init();
        configure();
        STORE_RELEASE(runtime.started, true);
    }
    lock_release(&start_lock);
}

__attribute__((constructor(101))) static void load(void) {
    runtime_start();
    if (!configured)
        configure();
    forks_prepare();
}

__attribute__((destructor(101))) static void unload(void) {
    if (options.stats)
        totals_print();
}
