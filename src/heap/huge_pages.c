/* Huge pages make faults and address translation cheaper, but not always: the kernel may have to
   compact memory for one, and a virtual machine's host may have to supply it piece by piece. So
   both sizes are timed. While huge pages are the slower, small ones are faulted in by the batch. */
#include "heap/huge_pages.h"

#include "base/lock.h"
#include "base/options.h"
#include "heap/heap.h"
#include "heap/usage.h"
#include "os/zone.h"

/* Below this, huge pages would show in a small program's footprint. */
#define SMALL_HEAP MEGABYTES(8)
#define TRUSTED_STRETCH MEGABYTES(64)
/* A dense block up to this size is faulted in at once; a larger one may be half spare room. */
#define EAGER MEGABYTES(16)
#define BATCH KILOBYTES(256)
/* About what a huge page's worth of small pages costs, until they have been timed. */
enum { USUAL_SMALL_NS = 600000 };
/* A slow huge page is not followed by another for this many times as long as it took. */
enum { PATIENCE = 64 };
/* Each change between huge and small splits the mapping, and a process may have 65,530. */
enum { MOST_SPLITS = 1000 };

static struct {
    size_t decided;
    size_t small_from;    /* what has been filled from here on is in small pages */
    struct range batched; /* what is still to be faulted in as the heap reaches it */
    size_t retry_offset;
    uint64_t retry_ns, huge_ns, small_ns;
    size_t sample; /* a stretch of small pages that blocks of unknown density were given */
    size_t trusted_until;
    unsigned splits;
    bool last_was_huge;
    void (*wake_deputy)(void);
    size_t delegated; /* the offset of a stretch, plus 1 if it is a huge page; or 0 */
} huge = {.decided = SMALL_HEAP, .small_from = SMALL_HEAP, .small_ns = USUAL_SMALL_NS};

static __thread struct range due;

/* A huge page is worth a little more than it saves in faults. */
static bool is_worth_trying(size_t offset) {
    /* One fault may take longer than a short pause, and tracking writes splits them anyway. */
    if (options.pause_ms)
        return false;
    return LOAD_RELAXED(huge.huge_ns) < 2 * LOAD_RELAXED(huge.small_ns) ||
           (offset >= LOAD_RELAXED(huge.retry_offset) &&
            monotonic_ns() >= LOAD_RELAXED(huge.retry_ns));
}

/* A page that is not held may be the program's by now, and even protected. */
static void time_huge_page(size_t offset, bool is_held) {
    uint64_t start = monotonic_ns();
    if (is_held)
        *(volatile char *)(heap.start + offset) = 0;
    else if (!memory_populate((char *)heap.start + offset, system_page_size()))
        return;
    uint64_t cost_ns = monotonic_ns() - start;
    STORE_RELAXED(huge.huge_ns, cost_ns);
    STORE_RELAXED(huge.retry_ns, start + PATIENCE * cost_ns);
    STORE_RELAXED(huge.retry_offset, 2 * offset);
}

static void time_small_pages(size_t offset, size_t size) {
    uint64_t start = monotonic_ns();
    if (!memory_populate((char *)heap.start + offset, size))
        return;
    uint64_t cost_ns = (monotonic_ns() - start) * HUGE_PAGE_SIZE / size;
    /* A batch that the scheduler interrupted must not count for much. */
    uint64_t usual_ns = LOAD_RELAXED(huge.small_ns);
    STORE_RELAXED(huge.small_ns, (15 * usual_ns + min_size(cost_ns, 3 * usual_ns)) / 16);
}

/* What was filled in small pages meanwhile the kernel can merge in the background. */
static void ask_for_huge_pages(size_t end) {
    memory_prefer_huge_pages((char *)heap.start + huge.small_from, end - huge.small_from);
    huge.small_from = end;
}

/* A large malloc block may be a buffer that gets filled, or a table or a stack that hardly does.
   The program's earlier blocks say which, for a stretch of heap, and never for a giant. */
static bool seems_dense(size_t start, size_t end) {
    if (huge.sample && memory_touched_eighths((char *)heap.start + huge.sample) >= 7)
        huge.trusted_until = start + TRUSTED_STRETCH;
    /* Its end, since a buffer fills from the start. */
    size_t sample = max_size(start, align_down(end, HUGE_PAGE_SIZE) - HUGE_PAGE_SIZE);
    huge.sample = end <= huge.trusted_until ? 0 : sample;
    return end <= huge.trusted_until;
}

static bool wants_huge_pages(size_t start, size_t end, bool dense) {
    bool wanted = huge.splits < MOST_SPLITS ? dense || seems_dense(start, end) : huge.last_was_huge;
    huge.splits += wanted != huge.last_was_huge;
    huge.last_was_huge = wanted;
    return wanted;
}

static void choose_page_size(size_t start, size_t end, bool eager) {
    while (start < end && is_worth_trying(start)) {
        size_t stop = eager ? start + HUGE_PAGE_SIZE : end;
        ask_for_huge_pages(stop);
        time_huge_page(start, true);
        start = stop;
    }
    if (start == end)
        return;
    if (huge.batched.end != start)
        huge.batched.start = start;
    huge.batched.end = end;
}

/* Not when the next cycle is near, since the heap may then stop growing. */
static void delegate_next_stretch(void) {
    void (*wake)(void) = LOAD_RELAXED(huge.wake_deputy);
    size_t offset = huge.decided;
    if (!wake || !huge.last_was_huge || offset + HUGE_PAGE_SIZE > heap.size ||
        usage_over_budget(POOL_COLLECTED, 2 * HUGE_PAGE_SIZE))
        return;
    bool is_huge = is_worth_trying(offset);
    huge.decided += HUGE_PAGE_SIZE;
    if (is_huge)
        ask_for_huge_pages(huge.decided);
    __atomic_store_n(&huge.delegated, offset + is_huge, __ATOMIC_SEQ_CST);
    wake();
}

void huge_pages_extend(size_t start, size_t end, bool dense) {
    size_t undecided = huge.decided;
    bool eager = end - start <= (options.pause_ms ? BATCH : EAGER);
    if (end > undecided) {
        huge.decided = align_up(end, HUGE_PAGE_SIZE);
        if (wants_huge_pages(undecided, end, dense))
            choose_page_size(undecided, huge.decided, eager);
        else
            huge.small_from = huge.decided;
    }
    if (end > huge.batched.start && huge.batched.start < huge.batched.end) {
        size_t batch_end = min_size(align_up(end, BATCH), huge.batched.end);
        if (eager)
            due = (struct range){huge.batched.start, batch_end};
        huge.batched.start = batch_end;
    }
    if (dense && end + HUGE_PAGE_SIZE > huge.decided)
        delegate_next_stretch();
}

void huge_pages_fault_in(void) {
    size_t size = due.end - due.start;
    due.end = due.start;
    if (size)
        time_small_pages(due.start, size);
}

void huge_pages_set_deputy(void (*wake)(void)) {
    STORE_RELAXED(huge.wake_deputy, wake);
}

bool huge_pages_want_deputy(void) {
    return __atomic_load_n(&huge.delegated, __ATOMIC_SEQ_CST);
}

void huge_pages_fault_ahead(void) {
    size_t offset = __atomic_exchange_n(&huge.delegated, 0, __ATOMIC_RELAXED);
    bool is_huge = offset & 1;
    offset -= is_huge;
    /* Where the program came first, the timing would be false. */
    if (!offset || memory_touched_eighths((char *)heap.start + offset) != 0)
        return;
    if (is_huge)
        return time_huge_page(offset, false);
    for (size_t at = 0; at < HUGE_PAGE_SIZE; at += BATCH)
        time_small_pages(offset + at, BATCH);
}
