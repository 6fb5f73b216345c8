/* A marker's stack is private, so that using it takes no atomic operation. While another marker is
   idle, it keeps the bottom of the stack, where the big pieces are, on a shelf of its own, from
   which anyone may steal. The one shared counter changes only when a marker starts or runs out of
   work. */
#include "mark/stealing.h"

#include <sched.h>
#include <string.h>

#include "heap/huge_pages.h"
#include "mark/backlog.h"
#include "mark/territory.h"

enum { SHELF_PIECES = 512, FEWEST_SHARED_CHORES = 16 };
enum { SPIN_NS = 200000, IDLE_NS = 1000000000 };

/* By the marker's place. */
static struct shelf {
    _Alignas(64) struct lock lock;
    size_t count;
    struct words *pieces;
} shelves[MOST_MARKERS];

static struct {
    _Alignas(64) uint32_t working; /* markers that hold work, on their stack or their shelf */
    bool is_alerted;
    uint32_t helpers, shelves_used;
    bool overflowed;
    size_t scanned_bytes;
    _Alignas(64) uint32_t sleeping;
    uint32_t wakings; /* the helpers sleep on it */
    struct search search;
} crew;

static struct {
    _Alignas(64) struct lock lock;
    size_t left;
    struct chores offered;
    bool are_shared;
} chores;

static struct shelf *own_shelf(const struct marker *marker) {
    return &shelves[marker->home];
}

static void wake_sleepers(int count) {
    if (__atomic_load_n(&crew.sleeping, __ATOMIC_SEQ_CST)) {
        __atomic_add_fetch(&crew.wakings, 1, __ATOMIC_SEQ_CST);
        futex_wake(&crew.wakings, count);
    }
}

/* The shelf is empty. */
static void shelve(struct marker *marker) {
    struct shelf *shelf = own_shelf(marker);
    struct words *work = work_of(marker);
    size_t count = marker->work.count, given = 1;
    /* A long range lies there in halves, so the first of them is as much as all the others. */
    while (given < min_size(count / 2, SHELF_PIECES) && work[given - 1].size <= UNSPLIT_BYTES)
        given++;
    /* From here on others write marks too. */
    territory_open(marker);
    lock_acquire(&shelf->lock);
    memcpy(shelf->pieces, work, given * sizeof *work);
    __atomic_store_n(&shelf->count, given, __ATOMIC_SEQ_CST);
    lock_release(&shelf->lock);
    /* A short stack keeps its order, which is the order of locality. */
    if (count <= 4 * (size_t)SHELF_PIECES)
        memmove(work, work + given, (count - given) * sizeof *work);
    else
        memcpy(work, work + count - given, given * sizeof *work);
    marker->work.count -= given;
    /* Each of them wakes two more. */
    wake_sleepers(2);
}

/* Fills an empty stack. A thief is counted as working while the shelf's owner still is. */
static bool unshelve(struct marker *marker, struct shelf *shelf, bool steals) {
    if (!__atomic_load_n(&shelf->count, __ATOMIC_SEQ_CST))
        return false;
    lock_acquire(&shelf->lock);
    size_t count = shelf->count;
    if (count && steals) {
        bool others_idle = ADD_RELAXED(crew.working, 1) <= LOAD_RELAXED(crew.helpers);
        count -= others_idle ? count / 2 : 0;
        marker->search = crew.search;
    }
    memcpy(work_of(marker), shelf->pieces + shelf->count - count, count * sizeof *shelf->pieces);
    marker->work.count = count;
    STORE_RELEASE(shelf->count, shelf->count - count);
    lock_release(&shelf->lock);
    return count > 0;
}

/* A marker that joins is counted as working while the collecting one still is. */
static bool do_chores(struct marker *marker, bool joins) {
    enum { FEWEST = 8, MOST = 64 };
    if (!__atomic_load_n(&chores.left, __ATOMIC_SEQ_CST))
        return false;
    lock_acquire(&chores.lock);
    size_t first = chores.offered.count - chores.left,
           share = chores.left / 4 / (LOAD_RELAXED(crew.helpers) + 1);
    size_t count = min_size(chores.left, min_size(max_size(share, FEWEST), MOST));
    count = joins && !chores.are_shared ? 0 : count;
    if (count && joins) {
        ADD_RELAXED(crew.working, 1);
        marker->search = crew.search;
    }
    STORE_RELEASE(chores.left, chores.left - count);
    lock_release(&chores.lock);
    if (count && joins) {
        wake_sleepers(2);
        territory_open(marker);
    }
    if (count)
        chores.offered.run(marker, (struct range){first, first + count});
    return count;
}

/* Each thief starts at a different shelf. */
static bool steal(struct marker *marker) {
    size_t used = LOAD_RELAXED(crew.shelves_used);
    for (size_t step = 1; step < used; step++)
        if (unshelve(marker, &shelves[(marker->home + step) % used], true)) {
            territory_open(marker);
            return true;
        }
    return LOAD_RELAXED(chores.are_shared) && do_chores(marker, true);
}

/* Nobody can join this marker until it shelves something. The order matters: those who join are
   counted before they take the work. */
static bool is_alone(const struct shelf *shelf) {
    return !LOAD_ACQUIRE(shelf->count) && !LOAD_ACQUIRE(chores.left) &&
           LOAD_ACQUIRE(crew.working) == 1;
}

static bool has_work(struct marker *marker) {
    return marker->work.count || backlog_take(marker) || unshelve(marker, own_shelf(marker), false);
}

/* If it finds none, the marker has stopped sharing. */
static bool find_work(struct marker *marker) {
    while (backlog_is_empty() && do_chores(marker, false))
        continue;
    if (has_work(marker) || LOAD_RELAXED(chores.left))
        return true;
    if (!marker->shares_marks)
        return false;
    territory_exchange(marker);
    if (has_work(marker))
        return true;
    territory_close(marker);
    if (!marker->work.count)
        return false;
    territory_open(marker);
    return true;
}

static void work(struct marker *marker, size_t shares_after) {
    struct shelf *shelf = own_shelf(marker);
    while (find_work(marker)) {
        if (marker->work.count)
            marker_step(marker);
        if (marker_is_late(marker)) {
            territory_close(marker);
            do
                backlog_put(marker, marker->work.count);
            while (unshelve(marker, shelf, false));
            break;
        }
        if (marker->shares_marks && marker->work.count <= 1 && is_alone(shelf))
            territory_close(marker);
        if (marker->work.count > 1 && marker->scanned_bytes >= shares_after &&
            LOAD_RELAXED(crew.working) <= LOAD_RELAXED(crew.helpers) && !LOAD_RELAXED(shelf->count))
            shelve(marker);
    }
    ADD_RELAXED(crew.scanned_bytes, marker->scanned_bytes);
    if (marker->overflowed)
        STORE_RELAXED(crew.overflowed, true);
    marker->scanned_bytes = 0;
    marker->overflowed = false;
    __atomic_sub_fetch(&crew.working, 1, __ATOMIC_RELEASE);
}

/* False once there has been no work for a long time. */
static bool await_work(struct marker *marker) {
    uint64_t start = monotonic_ns(), woken = start;
    for (uint64_t now = start; now - start < IDLE_NS; now = monotonic_ns()) {
        if (steal(marker))
            return true;
        if (huge_pages_want_deputy()) {
            huge_pages_fault_ahead();
            start = now;
            continue;
        }
        if (now - woken < SPIN_NS && LOAD_RELAXED(crew.is_alerted)) {
            spin_pause();
            continue;
        }
        uint32_t wakings = __atomic_load_n(&crew.wakings, __ATOMIC_SEQ_CST);
        __atomic_add_fetch(&crew.sleeping, 1, __ATOMIC_SEQ_CST);
        bool stole = steal(marker);
        if (!stole && !huge_pages_want_deputy())
            futex_wait(&crew.wakings, wakings, IDLE_NS);
        __atomic_sub_fetch(&crew.sleeping, 1, __ATOMIC_SEQ_CST);
        if (stole)
            return true;
        woken = monotonic_ns();
    }
    return false;
}

bool stealing_equip(struct marker *marker, size_t place, size_t most) {
    struct shelf *shelf = &shelves[place];
    return (shelf->pieces || (shelf->pieces = meta_alloc(SHELF_PIECES * sizeof *shelf->pieces))) &&
           territory_assign(marker, place, most);
}

static void wake_one(void) {
    wake_sleepers(1);
}

void stealing_count_helper(size_t place, int change) {
    STORE_RELAXED(crew.shelves_used, (uint32_t)max_size(crew.shelves_used, place + 1));
    STORE_RELAXED(crew.helpers, crew.helpers + change);
    huge_pages_set_deputy(crew.helpers ? wake_one : NULL);
}

void stealing_help(struct marker *marker) {
    while (await_work(marker))
        work(marker, 0);
}

void stealing_alert(bool is_alerted) {
    STORE_RELAXED(crew.is_alerted, is_alerted);
    if (is_alerted)
        wake_sleepers(2);
}

static void offer_chores(struct marker *marker, struct chores offered, bool are_shared) {
    if (are_shared)
        territory_open(marker);
    lock_acquire(&chores.lock);
    chores.offered = offered;
    STORE_RELAXED(chores.are_shared, are_shared);
    __atomic_store_n(&chores.left, offered.count, __ATOMIC_SEQ_CST);
    lock_release(&chores.lock);
    if (are_shared)
        wake_sleepers(2);
}

void stealing_lead(struct marker *marker, struct chores offered, bool is_shared) {
    if (is_shared)
        territories_divide(max_size(LOAD_RELAXED(crew.shelves_used), 1));
    crew.search = marker->search;
    crew.scanned_bytes = 0;
    crew.overflowed = false;
    STORE_RELAXED(crew.working, 1);
    if (offered.count)
        offer_chores(marker, offered, is_shared && offered.count >= FEWEST_SHARED_CHORES);
    work(marker, is_shared ? marker->scanned_bytes + WORTH_SHARING : SIZE_MAX);
    for (unsigned spins = 1; LOAD_ACQUIRE(crew.working); spins++) {
        if (steal(marker))
            work(marker, 0);
        else if (spins % 1024)
            spin_pause();
        else
            sched_yield();
    }
    crew.search.low = 0; /* our own data is a root, and this is the address of a block */
    territories_divide(0);
    marker->scanned_bytes = crew.scanned_bytes;
    marker->overflowed = crew.overflowed;
}

void stealing_forget(void) {
    crew = (__typeof__(crew)){0};
    chores = (__typeof__(chores)){0};
    huge_pages_set_deputy(NULL);
    for (struct shelf *shelf = shelves; shelf < shelves + MOST_MARKERS; shelf++)
        *shelf = (struct shelf){.pieces = shelf->pieces};
}
