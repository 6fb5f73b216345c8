/* The scan. Every block that has not been freed is a root, so the heap is read in address order
   and only pointers into spans with quarantined blocks are looked up. */
#include "collect/quarantine.h"

#include <string.h>

#include "alloc/caches.h"
#include "base/options.h"
#include "collect/cycle.h"
#include "collect/finalizers.h"
#include "collect/pacer.h"
#include "collect/sweep.h"
#include "collect/totals.h"
#include "heap/page_runs.h"
#include "heap/span.h"
#include "heap/usage.h"
#include "mark/stream.h"
#include "os/kernel_data.h"
#include "os/zone.h"
#include "world/roots.h"

/* A block whose pages have gone costs only addresses and table entries. */
enum { CREDIT_BYTES = 16384, DISCARDED_DISCOUNT = 32, DEFAULT_PERCENT = 20 };

#define LEAST_ALLOWANCE MEGABYTES(1)
/* Threads, mappings and descriptors cost time that no scanned byte shows. It buys room too. */
enum { BYTES_PER_OVERHEAD_NS = 8, OVERHEAD_STEP_NS = 20000 };
#define MOST_FOR_OVERHEAD MEGABYTES(32)
/* Freed blocks that are still pointed to keep their contents up to this much in all. */
#define ALWAYS_INTACT MEGABYTES(2)

__thread ptrdiff_t quarantine_credit;
void (*quarantine_observer)(bool is_over);

static struct {
    bool wipe;    /* they zero the blocks that they keep, in place of tracing them */
    size_t limit; /* that the blocks may reach before the next */
    uint64_t overhead_ns, usual_overhead_ns;
} scans;

/* In advance, so that a thread that ends has nothing to settle. */
void quarantine_renew_credit(void) {
    pacer_charge((size_t)(CREDIT_BYTES - quarantine_credit));
    quarantine_credit = CREDIT_BYTES;
}

static bool is_discarded(const struct span *span) {
    return span->slot_size >= DISCARDED_SIZE;
}

bool quarantine_block(const struct block *block) {
    void *start = (void *)block->start;
    bool discards = is_discarded(block->span);
    if (!quarantine_slot(span_page(block->span), block->slot,
                         discards ? block->size / DISCARDED_DISCOUNT : block->size))
        return false;
    if (discards)
        memory_zero_by_discarding(start, block->size);
    /* Until here the block must not be released. */
    HOLD_POINTER(start);
    return true;
}

void quarantine_start(void) {
    FOR_EACH_SPAN(span) span_watch_frees(span, true);
    pacer_plan_scan(LEAST_ALLOWANCE, LEAST_ALLOWANCE, 0);
}

/* Slots that the program has protected could not be handed out again. */
static bool is_judged(const struct span *span) {
    return span->kind == KIND_MALLOC && !span->guarded;
}

static void mark_carefully(void *marker, uintptr_t start, uintptr_t end) {
    roots_read(start, end, mark_like_stack, marker);
}

static void mark_unaligned(void *marker, uintptr_t start, uintptr_t end) {
    for (; start + sizeof(uintptr_t) <= end; start++)
        mark_word(marker, unaligned_word_at(start));
}

static uint64_t unfreed_slots(const struct span *span, size_t word) {
    return span->allocated[word] & ~span_quarantined(span)[word];
}

static void mark_from_unfreed_blocks(struct marker *marker, const struct span *span) {
    slot_bits unfreed;
    /* A "pointer-free" block may well point to a malloc block. */
    if (!is_judged(span)) {
        caches_find_blocks_in_use(span, unfreed);
        return span_visit_runs(span, unfreed, span->guarded ? mark_carefully : mark_like_stack,
                               marker);
    }
    /* The marker reads only the written pages of a huge block. */
    if (is_discarded(span))
        mark_slot_contents(marker, span, &(uint64_t){unfreed_slots(span, 0)});
    else
        stream_slots(marker, span, unfreed_slots);
}

static void wipe(void *unused, uintptr_t start, uintptr_t end) {
    (void)unused;
    if (end - start >= DISCARDED_SIZE)
        memory_zero_by_discarding((void *)start, end - start);
    else
        memset((void *)start, 0, end - start);
}

static bool find_held(const struct span *span, slot_bits held) {
    uint64_t any = 0;
    for (size_t word = 0; word < span_words(span); word++)
        any |= held[word] = span_quarantined(span)[word] & ~span_unreached(span)[word];
    return any;
}

/* What the threads lead to is spared, once: they may be in the middle of `free(p); p = p->next`. */
static void spare_blocks_in_use(struct marker *marker) {
    FOR_EACH_SPAN(span) {
        if (is_judged(span) && span->has_verdicts)
            span_visit_runs(span, span_verdicts(span)->spared, wipe, NULL);
    }
    mark_roots(marker, 0);
    marker_drain(marker);
    FOR_EACH_SPAN(span) {
        slot_bits held = {0};
        if (!is_judged(span))
            continue;
        if (find_held(span, held) || span->has_verdicts) {
            span->has_verdicts = true;
            memcpy(span_verdicts(span)->spared, held, sizeof held);
        }
        if (bitmap_find(span_unreached(span), 0, span->slots, true) < span->slots)
            span_stop_tracing(span);
    }
}

/* Their pointers were not followed, so nobody may read them. */
static void wipe_untraced_blocks(void) {
    FOR_EACH_SPAN(span) {
        slot_bits held;
        if (!is_judged(span))
            continue;
        if (page_of(span_start(span))->scan_size == SCAN_NOTHING)
            span_describe(span, 0);
        if (!find_held(span, held))
            continue;
        for (size_t word = 0; span->has_verdicts && word < span_words(span); word++)
            held[word] &= ~span_verdicts(span)->spared[word];
        span_visit_runs(span, held, wipe, NULL);
    }
}

/* Leaves unreached just the quarantined blocks that nothing points to. */
static void mark_held_blocks(struct marker *marker) {
    FOR_EACH_SPAN(span) {
        for (size_t word = 0; word < span_words(span); word++)
            span_unreached(span)[word] = is_judged(span) ? span_quarantined(span)[word] : 0;
    }
    marker_narrow(marker);
    marker_expect_misses(marker);
    if (scans.wipe)
        spare_blocks_in_use(marker);
    FOR_EACH_SPAN(span) mark_from_unfreed_blocks(marker, span);
    stream_flush(marker);
    finalizers_mark_roots(marker);
    mark_roots(marker, ROOTS_ORDINARY | ROOTS_MODEST_UNUSUAL);
    uint64_t start = monotonic_ns();
    /* What the kernel never shows must not keep every block for good. */
    if (kernel_data_visit(mark_unaligned, marker) == KERNEL_DATA_FAILED)
        roots_note_missing();
    scans.overhead_ns += monotonic_ns() - start;
    marker_drain(marker);
    if (scans.wipe && roots_complete())
        wipe_untraced_blocks();
}

/* Resident bytes of malloc blocks. */
struct census {
    size_t unfreed, held;
};

static struct census take_census(void) {
    struct census census = {0};
    FOR_EACH_SPAN(span) {
        if (span->kind != KIND_MALLOC)
            continue;
        size_t freed = 0, released = 0;
        for (size_t word = 0; word < span_words(span); word++) {
            freed += count_bits(span_quarantined(span)[word]);
            released += count_bits(span_unreached(span)[word]);
        }
        size_t size = is_discarded(span) ? 0 : span->slot_size;
        census.unfreed += (span->slots - span->free_slots - freed) * span->slot_size;
        census.held += (freed - released) * size;
    }
    return census;
}

/* A sweep would count its pages as resident, and its next owner would touch them all. */
static void release_discarded(struct span *span) {
    size_t first = span_page(span), pages = span->pages;
    usage_add(POOL_MALLOC, -(ptrdiff_t)span->slot_size);
    ADD_RELAXED(totals.reclaimed[POOL_MALLOC], span->slot_size);
    span_release(span);
    page_runs_discard(first, pages);
}

static void plan_next_scan(struct census census, size_t scanned_bytes) {
    size_t percent = options.growth ? min_size(options.growth, 100000) : DEFAULT_PERCENT;
    size_t used = census.unfreed + census.held;
    size_t least = max_size(scanned_bytes / 100 * percent, LEAST_ALLOWANCE);
    /* A few slow scans may be the scheduler's doing. */
    size_t most_ns = scans.usual_overhead_ns + scans.usual_overhead_ns / 2 + OVERHEAD_STEP_NS;
    scans.usual_overhead_ns = min_size(scans.overhead_ns, most_ns);
    least = max_size(least,
                     min_size(scans.usual_overhead_ns * BYTES_PER_OVERHEAD_NS, MOST_FOR_OVERHEAD));
    /* Room that the heap needed lately costs nothing at the peak. */
    scans.limit = max_size(scans.limit - scans.limit / 16, used + least);
    /* Nor do free pages that are resident. */
    size_t resident = page_runs_held_bytes() - page_runs_used_bytes();
    size_t allowance = max_size(scans.limit - used, resident - resident / 8);
    /* The next scan may release what this one kept, even if no more is freed. */
    pacer_plan_scan(saturating_subtract(least, census.held), allowance, scanned_bytes);
    page_runs_expect(allowance, false);
    page_runs_trim();
}

static void release_unreached_blocks(void) {
    FOR_EACH_SPAN(span) {
        if (span->kind != KIND_MALLOC)
            continue;
        for (size_t word = 0; word < span_words(span); word++)
            span_quarantined(span)[word] &= ~span_unreached(span)[word];
        if (is_discarded(span) && span_unreached(span)[0])
            release_discarded(span);
    }
    sweep(POOL_MALLOC);
    /* What a released block held must not keep others in quarantine. */
    cache_start_scrubbing();
}

void quarantine_judge(struct marker *marker, void *unused) {
    (void)unused;
    scans.overhead_ns = monotonic_ns() - cycle_started_ns;
    if (quarantine_observer)
        quarantine_observer(false);
    mark_held_blocks(marker);
    struct census census = take_census();
    /* One stale pointer to a node of a queue holds every node since. Zeros cut such chains. */
    size_t scanned_bytes = marker_scanned_bytes(marker);
    if (!scans.wipe && census.held > max_size(ALWAYS_INTACT, census.unfreed / 8)) {
        scans.wipe = true;
        mark_held_blocks(marker);
        census = take_census();
        scanned_bytes = marker_scanned_bytes(marker) - scanned_bytes;
    }
    if (roots_complete()) {
        release_unreached_blocks();
        totals.held_in_quarantine = census.held;
        plan_next_scan(census, scanned_bytes);
    }
    if (quarantine_observer)
        quarantine_observer(true);
}
