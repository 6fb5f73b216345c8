/* Huge pages make faults and address translation cheaper, but not always: the kernel may have to
   compact memory for one, and a virtual machine's host may have to supply it piece by piece. So
   each is timed, and after a slow one the heap goes on in small pages for a while. */
#include "heap/huge_pages.h"

#include "base/lock.h"
#include "base/options.h"
#include "heap/heap.h"
#include "os/zone.h"

/* Below this, huge pages would show in a small program's footprint. */
#define SMALL_HEAP MEGABYTES(8)
#define TRUSTED_STRETCH MEGABYTES(64)
/* About what the same memory costs in small pages. */
enum { SLOW_FAULT_NS = 1000000 };
/* Each change between huge and small splits the mapping, and a process may have 65,530. */
enum { MOST_SPLITS = 1000 };

static struct {
    size_t decided;
    size_t paused_from, paused_until;
    size_t sample; /* a stretch of small pages that blocks of unknown density were given */
    size_t trusted_until;
    unsigned splits;
    bool last_was_huge;
} huge;

static bool faults_slowly(size_t offset) {
    uint64_t start = monotonic_ns();
    *(volatile char *)(heap.start + offset) = 0;
    return monotonic_ns() - start > SLOW_FAULT_NS;
}

/* A large malloc block may be a buffer that gets filled, or a table or a stack that hardly does.
   The program's earlier blocks say which, for a stretch of heap, and never for a giant. */
static bool seems_dense(size_t start, size_t end) {
    if (huge.sample && memory_is_filled((char *)heap.start + huge.sample))
        huge.trusted_until = start + TRUSTED_STRETCH;
    huge.sample = end <= huge.trusted_until ? 0 : start;
    return end <= huge.trusted_until;
}

void huge_pages_extend(size_t end, bool dense) {
    size_t start = max_size(huge.decided, SMALL_HEAP);
    /* One fault may take longer than a short pause, and tracking writes splits them anyway. */
    if (end <= start || options.pause_ms)
        return;
    end = huge.decided = align_up(end, HUGE_PAGE_SIZE);
    bool wanted = huge.splits < MOST_SPLITS ? dense || seems_dense(start, end) : huge.last_was_huge;
    huge.splits += wanted != huge.last_was_huge;
    huge.last_was_huge = wanted;
    if (!wanted) {
        huge.paused_from = end;
        return;
    }
    if (start < huge.paused_until) {
        /* What has been filled already the kernel can merge in the background. */
        memory_prefer_huge_pages((char *)heap.start + huge.paused_from, start - huge.paused_from);
        huge.paused_from = start;
        return;
    }
    size_t from = huge.paused_until ? huge.paused_from : start;
    memory_prefer_huge_pages((char *)heap.start + from, end - from);
    huge.paused_from = end;
    if (faults_slowly(start))
        huge.paused_until = 3 * end;
}
