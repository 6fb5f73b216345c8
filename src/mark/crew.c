/* Work moves between markers through one pool. A marker with spare work, seeing that another is
   hungry and the pool is empty, puts in the bottom of its stack, where the big pieces are. So the
   pool's lock is taken only when work changes hands. */
#include "mark/crew.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "mark/backlog.h"
#include "mark/claim.h"
#include "os/processors.h"
#include "world/world.h"

enum { POOL_PIECES = 512, MOST_MARKERS = 64, RETRY_EVERY = 12 };
enum { SPIN_NS = 200000, IDLE_NS = 1000000000 };
/* A marking that is over after this many bytes is not worth waking anyone for. */
#define WORTH_SHARING KILOBYTES(64)
#define WORTH_HIRING MEGABYTES(1)

static struct {
    struct lock lock;
    uint32_t pooled;   /* pieces; the crew sleeps on it */
    uint32_t working;  /* markers that hold work */
    uint32_t hungry;   /* markers that are waiting for some */
    uint32_t sleeping; /* of those */
    uint32_t hired;
    bool wanted, overflowed;
    size_t scanned_bytes;
    struct search search;
    struct words *pool;
    pid_t threads[MOST_MARKERS]; /* under the lock */
    int steered_from;            /* 1 + the processor that they are kept off, or 0 */
} crew __attribute__((aligned(64)));

/* Sharing loses when the other processors are busy, or when the work is a list. So markings of each
   sort are timed, and the slower way is tried again only now and then. */
static struct trial {
    double ns_per_byte[2]; /* alone, and shared */
    size_t bytes_at_retry;
    unsigned since_retry;
} trials[2];

static struct {
    bool decided, shared;
    uint64_t ns;
    size_t bytes;
} marking;

static bool choose_sharing(struct trial *trial) {
    /* It must win clearly: the program then finds its data in other processors' caches. */
    bool better = trial->ns_per_byte[true] < 0.8 * trial->ns_per_byte[false];
    bool retry =
        ++trial->since_retry >= RETRY_EVERY || (!better && heap.size >= 2 * trial->bytes_at_retry);
    if (retry) {
        trial->since_retry = 0;
        trial->bytes_at_retry = heap.size;
    }
    return LOAD_RELAXED(crew.hired) && (options.stress || better != retry);
}

void crew_review(const struct marker *marker) {
    if (marking.bytes >= WORTH_SHARING) {
        double *known = &trials[marker->search.narrowed].ns_per_byte[marking.shared];
        double now = (double)marking.ns / (double)marking.bytes;
        *known = *known > 0 ? (*known + now) / 2 : now;
    }
    if (marking.bytes >= WORTH_HIRING && LOAD_RELAXED(crew.hired) + 1 < crew_size())
        STORE_RELAXED(crew.wanted, true);
    marking = (__typeof__(marking)){0};
}

size_t crew_size(void) {
    static size_t size;
    if (!LOAD_RELAXED(size))
        STORE_RELAXED(
            size, min_size(options.markers ? options.markers : usable_processors(), MOST_MARKERS));
    return LOAD_RELAXED(size);
}

static void offer(struct marker *marker) {
    struct words *work = marker->work.items;
    size_t count = marker->work.count, given = min_size(count / 2, POOL_PIECES);
    /* From here on others write marks too. */
    marker->shares_marks = true;
    lock_acquire(&crew.lock);
    given = crew.pooled ? 0 : given;
    memcpy(crew.pool, work, given * sizeof *work);
    __atomic_add_fetch(&crew.pooled, given, __ATOMIC_SEQ_CST);
    lock_release(&crew.lock);
    /* A short stack keeps its order, which is the order of locality. */
    if (count <= 4 * (size_t)POOL_PIECES)
        memmove(work, work + given, (count - given) * sizeof *work);
    else
        memcpy(work, work + count - given, given * sizeof *work);
    marker->work.count -= given;
    if (given && __atomic_load_n(&crew.sleeping, __ATOMIC_SEQ_CST))
        futex_wake(&crew.pooled, (int)given);
}

/* The marker's stack is empty. */
static bool take(struct marker *marker) {
    if (!LOAD_RELAXED(crew.pooled))
        return false;
    lock_acquire(&crew.lock);
    size_t hungry = max_size(LOAD_RELAXED(crew.hungry), 1);
    size_t count = (crew.pooled + hungry - 1) / hungry;
    if (count) {
        memcpy(marker->work.items, crew.pool + crew.pooled - count, count * sizeof *crew.pool);
        marker->work.count = count;
        marker->search = crew.search;
        ADD_RELAXED(crew.hungry, -1);
        STORE_RELAXED(crew.working, crew.working + 1);
        STORE_RELEASE(crew.pooled, crew.pooled - (uint32_t)count);
    }
    lock_release(&crew.lock);
    return count > 0;
}

static void work(struct marker *marker, size_t shares_after) {
    while (marker->work.count || backlog_take(marker)) {
        marker_step(marker);
        if (marker_is_late(marker)) {
            backlog_put(marker, marker->work.count);
            break;
        }
        if (marker->work.count > 1 && marker->scanned_bytes >= shares_after &&
            LOAD_RELAXED(crew.hungry) && !LOAD_RELAXED(crew.pooled))
            offer(marker);
    }
    ADD_RELAXED(crew.hungry, 1);
    if (marker->shares_marks)
        publish_marks(marker);
    lock_acquire(&crew.lock);
    crew.scanned_bytes += marker->scanned_bytes;
    crew.overflowed |= marker->overflowed;
    marker->scanned_bytes = 0;
    marker->overflowed = false;
    STORE_RELEASE(crew.working, crew.working - 1);
    lock_release(&crew.lock);
}

/* False once there has been no work for a long time. */
static bool await_work(struct marker *marker) {
    for (uint64_t start = monotonic_ns(), waited = 0; !take(marker);) {
        if (waited > IDLE_NS)
            return false;
        if (waited < SPIN_NS && LOAD_RELAXED(crew.working)) {
            spin_pause();
        } else {
            __atomic_add_fetch(&crew.sleeping, 1, __ATOMIC_SEQ_CST);
            futex_wait(&crew.pooled, 0, IDLE_NS);
            __atomic_sub_fetch(&crew.sleeping, 1, __ATOMIC_SEQ_CST);
        }
        waited = monotonic_ns() - start;
    }
    return true;
}

static void enrol(pid_t from, pid_t to) {
    lock_acquire(&crew.lock);
    pid_t *entry = crew.threads;
    while (*entry != from)
        entry++;
    *entry = to;
    crew.steered_from = 0;
    lock_release(&crew.lock);
}

static void *serve(void *argument) {
    struct marker *marker = argument;
    pthread_setname_np(pthread_self(), "cgc-marker");
    marker->shares_marks = true;
    if (world_exempt_self(true)) {
        enrol(0, gettid());
        ADD_RELAXED(crew.hungry, 1);
        while (await_work(marker))
            work(marker, 0);
        ADD_RELAXED(crew.hungry, -1);
        enrol(gettid(), 0);
        world_exempt_self(false);
    }
    marker_destroy(marker);
    ADD_RELAXED(crew.hired, -1);
    return NULL;
}

void crew_hire(void) {
    /* Starting a thread allocates, which in a full heap collects. */
    static __thread bool hiring;
    if (hiring || !LOAD_RELAXED(crew.wanted) ||
        !__atomic_exchange_n(&crew.wanted, false, __ATOMIC_RELAXED))
        return;
    hiring = true;
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool masked = pthread_attr_setsigmask_np(&attributes, &all) == 0;
    while (ADD_RELAXED(crew.hired, 1) < crew_size() && masked) {
        struct marker *marker = marker_create();
        pthread_t thread;
        if (!marker || pthread_create(&thread, &attributes, serve, marker) != 0) {
            marker_destroy(marker);
            break;
        }
    }
    ADD_RELAXED(crew.hired, -1);
    pthread_attr_destroy(&attributes);
    hiring = false;
}

void crew_forget(void) {
    crew = (__typeof__(crew)){.pool = crew.pool};
}

static bool all_done(void) {
    /* In this order: taking work raises `working` before it lowers `pooled`. */
    if (LOAD_ACQUIRE(crew.pooled) || LOAD_ACQUIRE(crew.working))
        return false;
    lock_acquire(&crew.lock);
    bool done = !crew.pooled && !crew.working;
    lock_release(&crew.lock);
    return done;
}

void crew_drain(struct marker *marker) {
    if ((!marker->work.count && backlog_is_empty()) ||
        (!crew.pool && !(crew.pool = meta_alloc(POOL_PIECES * sizeof *crew.pool))))
        return;
    size_t before = marker->scanned_bytes;
    uint64_t start = monotonic_ns();
    if (!marking.decided)
        marking.shared = choose_sharing(&trials[marker->search.narrowed]);
    marking.decided = true;
    lock_acquire(&crew.lock);
    if (marking.shared && crew.steered_from != sched_getcpu() + 1) {
        crew.steered_from = sched_getcpu() + 1;
        steer_away(crew.threads, MOST_MARKERS);
    }
    crew.search = marker->search;
    crew.scanned_bytes = 0;
    crew.overflowed = false;
    STORE_RELAXED(crew.working, 1);
    lock_release(&crew.lock);
    work(marker, marking.shared ? before + WORTH_SHARING : SIZE_MAX);
    for (unsigned spins = 1; !all_done(); spins++) {
        if (take(marker))
            work(marker, 0);
        else if (spins % 1024)
            spin_pause();
        else
            sched_yield();
    }
    ADD_RELAXED(crew.hungry, -1);
    crew.search.low = 0; /* our own data is a root, and this is the address of a block */
    marker->shares_marks = false;
    marker->scanned_bytes = crew.scanned_bytes;
    marker->overflowed = crew.overflowed;
    marking.ns += monotonic_ns() - start;
    marking.bytes += marker->scanned_bytes - before;
}
