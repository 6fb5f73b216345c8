/* The stop protocol. Each thread has a record that the collector marks as signalled; the thread's
   handler fills it in, and sleeps until the epoch changes. */
#include "world/world.h"

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "alloc/caches.h"
#include "os/emulator.h"
#include "os/proc.h"
#include "os/zone.h"
#include "world/resume.h"

enum { STOP_TAG = 0x63676373, FIRST_WAIT_NS = 200000, LONGEST_WAIT_NS = 20000000 };
/* How long no thread may answer before the stop is given up. */
#define PATIENCE_NS 2000000000

enum status { ABSENT, UNSENT, SIGNALLED, ANSWERING, STOPPED };

struct record {
    uint32_t status;
    pid_t id;
    bool inert; /* it exists and never runs the program: signals to it would only pile up */
    struct thread_state state;
};

static struct {
    /* In a region of their own: they never move, since a late signal may still look one up. */
    struct record *records;
    size_t count;
    struct meta_array listed; /* a bit for each thread id that has a record */
    struct meta_array exempt; /* of pid_t, under caches_lock */
    pid_t exempt_process;     /* they do not exist in its children */
    const struct thread_state *self;
    pid_t last_stopper; /* which had no record */
    pid_t newest;       /* the highest id that has had a record */
    bool saw_self, is_refused;
    uint32_t awaited, epoch;
    uint64_t signal_mask;
    stop_signal_receiver *listener;
} world;

static __thread bool is_exempt;

static bool change_status(struct record *record, uint32_t from, uint32_t to) {
    return __atomic_compare_exchange_n(&record->status, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

static void count_answer(void) {
    if (__atomic_sub_fetch(&world.awaited, 1, __ATOMIC_ACQ_REL) == 0)
        futex_wake(&world.awaited, 1);
}

/* A signal left over from a stop that was given up finds no request, or answers a later one. */
static void answer(struct record *record, const void *context) {
    if (LOAD_RELAXED(record->id) != gettid() || !change_status(record, SIGNALLED, ANSWERING))
        return;
    if (record->id != gettid()) {
        STORE_RELEASE(record->status, SIGNALLED);
        return;
    }
    uint32_t epoch = LOAD_RELAXED(world.epoch);
    thread_state_from_signal(&record->state, context);
    STORE_RELEASE(record->status, STOPPED);
    count_answer();
    while (LOAD_ACQUIRE(world.epoch) == epoch)
        futex_wait(&world.epoch, epoch, 0);
}

static bool receive(const siginfo_t *info, void *context) {
    uintptr_t value = (uintptr_t)info->si_value.sival_ptr;
    uint64_t arrived_ns = monotonic_ns();
    int saved_errno = errno;
    if (info->si_code != SI_TIMER || value >> 32 != STOP_TAG) {
        if (is_exempt || !world.listener || !world.listener(info, context))
            return false;
    } else if ((uint32_t)value < LOAD_ACQUIRE(world.count)) {
        answer(&world.records[(uint32_t)value], context);
    }
    errno = saved_errno;
    resume_broken_call(context, arrived_ns);
    return true;
}

bool world_listen(stop_signal_receiver *listener) {
    world.listener = listener;
    return stop_signal_claim(receive);
}

void world_keep_listening(void) {
    if (world.listener)
        stop_signal_claim(receive);
}

static size_t exempt_count(void) {
    if (world.exempt.count && world.exempt_process != getpid())
        world.exempt.count = 0;
    return world.exempt.count;
}

static pid_t *find_exempt(pid_t id) {
    pid_t *ids = world.exempt.items;
    for (size_t i = 0; i < world.exempt.count; i++)
        if (ids[i] == id)
            return &ids[i];
    return NULL;
}

bool world_exempt_self(bool exempt) {
    lock_acquire(&caches_lock);
    size_t count = exempt_count();
    pid_t *entry = exempt ? meta_array_append(&world.exempt, sizeof *entry) : find_exempt(gettid());
    if (entry)
        *entry = exempt ? gettid() : ((pid_t *)world.exempt.items)[world.exempt.count = count - 1];
    world.exempt_process = getpid();
    is_exempt = exempt && entry;
    lock_release(&caches_lock);
    return entry;
}

static bool withdraw(struct record *record, enum status status) {
    bool withdrawn = change_status(record, SIGNALLED, status);
    if (withdrawn && status == ABSENT)
        count_answer();
    return withdrawn;
}

/* A full signal queue leaves the request to be sent again. Any other error will not go away. */
static void send_request(struct record *record) {
    STORE_RELEASE(record->status, SIGNALLED);
    uintptr_t value = (uintptr_t)STOP_TAG << 32 | (uintptr_t)(record - world.records);
    int error = stop_signal_send(record->id, value);
    world.is_refused |= error && error != ESRCH && error != EAGAIN;
    if (error)
        withdraw(record, error == EAGAIN ? UNSENT : ABSENT);
}

static bool enlist(pid_t id, bool inert) {
    if (id == world.self->id)
        return world.saw_self = true;
    if (find_exempt(id))
        return true;
    size_t words = (size_t)id / 64 + 1;
    if (!meta_array_reserve(&world.listed, sizeof(uint64_t), words) ||
        !region_grow(REGION_THREADS, (world.count + 1) * sizeof(struct record)))
        return false;
    world.listed.count = max_size(world.listed.count, words);
    if (bitmap_test(world.listed.items, (size_t)id))
        return true;
    bitmap_set(world.listed.items, (size_t)id);
    struct record *record = &world.records[world.count];
    STORE_RELAXED(record->id, id);
    STORE_RELEASE(world.count, world.count + 1);
    record->inert = inert;
    world.newest = id > world.newest ? id : world.newest;
    if (inert) {
        STORE_RELEASE(record->status, ABSENT);
    } else {
        ADD_RELAXED(world.awaited, 1);
        send_request(record);
    }
    return true;
}

static bool request_stop(void *unused, pid_t id) {
    (void)unused;
    return enlist(id, is_emulators_thread(id));
}

static bool thread_exists(pid_t id) {
    bool exists = syscall(SYS_tgkill, getpid(), id, 0) == 0;
    world.is_refused |= !exists && errno != ESRCH;
    return exists;
}

static void forget(pid_t id) {
    bitmap_clear(world.listed.items, (size_t)id);
}

/* Looks into the threads that have not answered: some have exited, and some never will. Looking
   thoroughly takes a descriptor. */
static void chase(bool thoroughly, bool give_up) {
    for (struct record *record = world.records; record < world.records + world.count; record++) {
        uint32_t status = LOAD_ACQUIRE(record->status);
        if (status == UNSENT && give_up)
            STORE_RELEASE(record->status, status = SIGNALLED);
        if (status == UNSENT)
            send_request(record);
        else if (status == SIGNALLED &&
                 (give_up || !thread_exists(record->id) || proc_thread_has_exited(record->id) ||
                  (thoroughly && !proc_thread_runs_program(record->id))))
            withdraw(record, ABSENT);
    }
}

static bool await_answers(void) {
    uint64_t wait = FIRST_WAIT_NS, last_progress = monotonic_ns();
    bool patient = true;
    for (uint32_t awaited; (awaited = LOAD_ACQUIRE(world.awaited));) {
        futex_wait(&world.awaited, awaited, wait);
        wait = min_size(wait * 2, LONGEST_WAIT_NS);
        if (LOAD_ACQUIRE(world.awaited) < awaited) {
            last_progress = monotonic_ns();
            continue;
        }
        patient &= monotonic_ns() - last_progress < PATIENCE_NS;
        chase(wait == LONGEST_WAIT_NS, !patient);
    }
    return patient;
}

/* The threads that are stopped, or that exist and will never run the program's code. */
static size_t count_settled(void) {
    size_t settled = 1 + world.exempt.count;
    for (struct record *record = world.records; record < world.records + world.count; record++) {
        record->inert = record->status != STOPPED && record->id && thread_exists(record->id) &&
                        !proc_thread_runs_program(record->id);
        if (record->status == STOPPED || record->inert)
            settled++;
        else if (record->id)
            forget(__atomic_exchange_n(&record->id, 0, __ATOMIC_RELAXED));
    }
    return settled;
}

/* Ids are given out in order, so a new thread's usually comes soon after those that are known.
   True if any was found. */
static bool guess_new_threads(size_t missing) {
    enum { MOST_GUESSES = 1024 };
    size_t known = world.count;
    request_stop(NULL, getpid());
    pid_t first = world.newest > getpid() ? world.newest : getpid();
    for (pid_t id = first; world.count - known < missing && id < first + MOST_GUESSES; id++)
        if (thread_exists(id))
            request_stop(NULL, id);
    return world.count > known;
}

static const char *stop_threads(void) {
    /* Last time's threads and guesses come first: listing the threads takes a descriptor, which a
       running thread could notice. */
    size_t known = world.count;
    STORE_RELEASE(world.count, 0);
    size_t threads = proc_thread_count();
    if (threads == 0)
        return "/proc is not mounted";
    if (world.signal_mask == SIGNALS_NOT_BLOCKED)
        return "signals cannot be blocked";
    if (threads == 1 + exempt_count())
        return NULL;
    world.is_refused = false;
    if (!stop_signal_claim(receive))
        return "the stop signal is refused";
    for (size_t i = 0; i < known; i++)
        if (world.records[i].id)
            enlist(world.records[i].id, world.records[i].inert);
    if (world.last_stopper)
        enlist(world.last_stopper, false);
    world.last_stopper = world.self->id;
    for (uint64_t start = monotonic_ns();;) {
        if (!await_answers())
            return "a thread did not stop";
        /* Counted on both sides, in case one that is settled exits and a new one hides that. */
        threads = proc_thread_count();
        size_t settled = count_settled();
        if (settled == threads && proc_thread_count() == threads)
            return NULL;
        if (world.is_refused)
            return "the stop signal is refused";
        if (threads > settled && guess_new_threads(threads - settled))
            continue;
        world.saw_self = false;
        if (!proc_list("/proc/self/task", request_stop, NULL) || !world.saw_self ||
            monotonic_ns() - start > 5 * (uint64_t)PATIENCE_NS) {
            await_answers();
            return "the threads could not be listed";
        }
    }
}

void world_lend_heap(bool lent) {
    if (lent) {
        heap_unlock_all();
        lock_release(&caches_lock);
    } else {
        lock_acquire(&caches_lock);
        heap_lock_all();
    }
}

const char *world_stop(const struct thread_state *self) {
    if (borrows_threaded_memory())
        return "this is the child of vfork";
    world_lend_heap(false);
    world.signal_mask = signals_block_all();
    world.self = self;
    world.records = region_start(REGION_THREADS);
    lock_own(&meta_lock);
    const char *failure = stop_threads();
    lock_release(&meta_lock);
    if (failure)
        world_resume();
    return failure;
}

void world_resume(void) {
    for (size_t i = 0; i < world.count; i++)
        if (world.records[i].id)
            forget(world.records[i].id);
    world_lend_heap(true);
    __atomic_add_fetch(&world.epoch, 1, __ATOMIC_RELEASE);
    if (world.count)
        futex_wake(&world.epoch, INT_MAX);
    signals_restore(world.signal_mask);
}

size_t world_others(void) {
    return world.count;
}

void world_visit_threads(void (*visit)(void *context, const struct thread_state *thread),
                         void *context) {
    visit(context, world.self);
    for (size_t i = 0; i < world.count; i++)
        if (world.records[i].status == STOPPED)
            visit(context, &world.records[i].state);
}
