/* Starts the threads, and decides for each marking whether to use them. */
#include "mark/crew.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "base/options.h"
#include "mark/worklist.h"
#include "os/processors.h"
#include "world/world.h"

enum { FIRST_RETRY = 6, RETRY_DOUBLINGS = 5 };
/* A first thread also makes every lock in the process dearer, so unless markers were asked for it
   waits for markings of several times as long as waking it takes. */
#define WORTH_HIRING MEGABYTES(options.markers || options.stress ? 1 : 3)

static struct {
    uint32_t hired;
    bool wanted;
    struct lock roster_lock;
    pid_t threads[MOST_MARKERS]; /* by place */
    int steered_from;            /* 1 + the processor that they are kept off, or 0 */
} crew;

/* Sharing loses when the other processors are busy, or when the work is a list. So markings of each
   sort are timed, and the slower way is tried again less and less often. */
static struct trial {
    double ns_per_byte[2]; /* alone, and shared */
    size_t bytes_at_retry;
    unsigned since_retry, doublings;
    bool was_better;
} trials[2];

static struct {
    bool decided, shared;
    uint64_t ns;
    size_t bytes;
} marking;

static bool choose_sharing(struct trial *trial) {
    /* It must win clearly: the program then finds its data in other processors' caches. */
    bool better = trial->ns_per_byte[true] < 0.9 * trial->ns_per_byte[false];
    if (!LOAD_RELAXED(crew.hired))
        return false;
    trial->doublings = better == trial->was_better ? trial->doublings : 0;
    trial->was_better = better;
    bool retry = ++trial->since_retry >= (unsigned)FIRST_RETRY << trial->doublings ||
                 (!better && heap.size >= 4 * trial->bytes_at_retry);
    if (retry) {
        trial->since_retry = 0;
        trial->doublings += trial->doublings < RETRY_DOUBLINGS;
        trial->bytes_at_retry = heap.size;
    }
    return options.stress || better != retry;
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
    stealing_alert(false);
}

size_t crew_size(void) {
    static size_t size;
    if (!LOAD_RELAXED(size))
        STORE_RELAXED(
            size, min_size(options.markers ? options.markers : usable_processors(), MOST_MARKERS));
    return LOAD_RELAXED(size);
}

/* Replaces an entry of the roster, and returns its place. */
static size_t enrol(pid_t from, pid_t to) {
    lock_acquire(&crew.roster_lock);
    size_t place = 1;
    while (crew.threads[place] != from)
        place++;
    crew.threads[place] = to;
    crew.steered_from = 0;
    stealing_count_helper(place, to ? 1 : -1);
    lock_release(&crew.roster_lock);
    return place;
}

static void *serve(void *argument) {
    struct marker *marker = argument;
    pthread_setname_np(pthread_self(), "cgc-marker");
    if (world_exempt_self(true)) {
        if (stealing_equip(marker, enrol(0, gettid()), crew_size()))
            stealing_help(marker);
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
    crew = (__typeof__(crew)){0};
    stealing_forget();
}

static void steer_crew(void) {
    lock_acquire(&crew.roster_lock);
    if (crew.steered_from != sched_getcpu() + 1) {
        crew.steered_from = sched_getcpu() + 1;
        steer_away(crew.threads, MOST_MARKERS);
    }
    lock_release(&crew.roster_lock);
}

void crew_alert(struct marker *marker, bool narrowed) {
    if (marking.decided)
        return;
    marking.decided = true;
    marking.shared = choose_sharing(&trials[narrowed]) && stealing_equip(marker, 0, crew_size());
    if (marking.shared) {
        steer_crew();
        stealing_alert(true);
    }
}

void crew_drain(struct marker *marker, struct chores chores) {
    size_t before = marker->scanned_bytes;
    uint64_t start = monotonic_ns();
    crew_alert(marker, marker->search.narrowed);
    if (marking.shared)
        steer_crew();
    stealing_lead(marker, chores, marking.shared);
    marking.ns += monotonic_ns() - start;
    marking.bytes += marker->scanned_bytes - before;
}
