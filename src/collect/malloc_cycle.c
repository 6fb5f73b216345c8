/* The policy for lost malloc blocks: when in doubt, keep. What exists at the first cycle is kept
   for good; any other block is reclaimed only after two cycles have searched for it in vain. */
#include "collect/malloc_cycle.h"

#include "alloc/stacks.h"
#include "base/log.h"
#include "base/options.h"
#include "collect/finalizers.h"
#include "collect/hiders.h"
#include "collect/pacer.h"
#include "collect/rescue.h"
#include "collect/sweep.h"
#include "collect/totals.h"
#include "heap/span.h"
#include "heap/usage.h"
#include "world/roots.h"

/* Less than this much unreachable is not worth the search for unusual references. */
#define WORTH_RECLAIMING MEGABYTES(4)

static struct {
    bool started;
    bool has_condemned;
} policy;

#define FOR_EACH_MALLOC_SPAN(span) FOR_EACH_SPAN(span) if ((span)->kind == KIND_MALLOC)

bool malloc_cycle_stop_reclaiming(const char *reason) {
    const char *none = NULL;
    return __atomic_compare_exchange_n(&totals.why_not_reclaiming, &none, reason, false,
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

bool malloc_cycle_wanted(void) {
    return options.mode == MODE_COLLECT && !LOAD_RELAXED(totals.why_not_reclaiming);
}

void malloc_cycle_note_use(const struct block *block) {
    struct verdicts *verdicts = span_verdicts(block->span);
    if (!bitmap_take(verdicts->condemned, block->slot))
        return;
    /* At once, since a process that leaves by _exit prints no statistics. */
    if (ADD_RELAXED(totals.wrong_verdicts, 1) == 1 && options.audit)
        log_message("wrong verdict: the program used a %zu-byte block that nothing seemed to "
                    "point to",
                    block->size);
    if (bitmap_take(verdicts->doomed, block->slot))
        ADD_RELAXED(totals.wrong_reclaims, 1);
    if (!options.audit && malloc_cycle_stop_reclaiming("the program hides pointers"))
        log_message("the program used a block that nothing seemed to point to; "
                    "lost malloc blocks will no longer be reclaimed");
}

void malloc_cycle_keep(const struct block *block) {
    struct arena *arena = arena_numbered(block->span->arena);
    lock_acquire(&arena->lock);
    block->span->has_verdicts = true;
    bitmap_set(span_verdicts(block->span)->kept, block->slot);
    lock_release(&arena->lock);
}

static void keep_start_up_blocks(void) {
    FOR_EACH_MALLOC_SPAN(span) {
        span->has_verdicts = true;
        for (size_t word = 0; word < span_words(span); word++)
            span_verdicts(span)->kept[word] |= span_unreached(span)[word];
    }
}

/* A slot that is free again must not pass the privilege on. */
static void forget_freed_kept_blocks(void) {
    FOR_EACH_MALLOC_SPAN(span) {
        for (size_t word = 0; span->has_verdicts && word < span_words(span); word++)
            span_verdicts(span)->kept[word] &= span_unreached(span)[word];
    }
}

static void mark_kept_blocks(struct marker *marker) {
    FOR_EACH_MALLOC_SPAN(span) {
        if (span->has_verdicts)
            mark_slots(marker, span, span_verdicts(span)->kept);
    }
    marker_drain(marker);
}

/* Condemns the unreached blocks, and marks from those that were not condemned before: they are
   kept for now, so what they point to is too. What stays unreached has had its two cycles. */
static void condemn(struct marker *marker, bool searched) {
    policy.has_condemned = false;
    FOR_EACH_MALLOC_SPAN(span) {
        struct verdicts *verdicts = span_verdicts(span);
        slot_bits newly;
        uint64_t any = 0;
        for (size_t word = 0; word < span_words(span); word++)
            any |= searched ? span_unreached(span)[word] : 0;
        if (!any && !span->has_verdicts)
            continue;
        for (size_t word = 0; word < span_words(span); word++) {
            uint64_t lost = searched ? span_unreached(span)[word] : 0;
            newly[word] = lost & ~verdicts->condemned[word];
            verdicts->condemned[word] = lost;
        }
        span->has_verdicts = true;
        policy.has_condemned |= any != 0;
        mark_slots(marker, span, newly);
    }
    marker_drain(marker);
}

/* Watches for the program freeing a block that stays condemned. */
static void settle_verdicts(bool reclaiming) {
    FOR_EACH_MALLOC_SPAN(span) {
        struct verdicts *verdicts = span_verdicts(span);
        uint64_t any = 0;
        for (size_t word = 0; span->has_verdicts && word < span_words(span); word++) {
            uint64_t lost = span_unreached(span)[word] & verdicts->condemned[word];
            if (options.audit)
                verdicts->doomed[word] |= lost;
            if (reclaiming)
                verdicts->condemned[word] &= ~lost;
            any |= verdicts->condemned[word] |= verdicts->doomed[word];
        }
        span_watch_frees(span, any);
    }
}

void malloc_cycle_judge(struct marker *marker, void *unused) {
    (void)unused;
    const char *hider = hider_among(roots_maps());
    if (hider) {
        malloc_cycle_stop_reclaiming(hider);
        return;
    }
    if (!policy.started) {
        policy.started = true;
        keep_start_up_blocks();
        pacer_plan_malloc(0, 0);
        return;
    }
    forget_freed_kept_blocks();
    size_t judged = unreached_bytes(POOL_MALLOC);
    mark_pool(marker, POOL_COLLECTED);
    mark_pool(marker, POOL_UNCOLLECTABLE);
    finalizers_mark_roots(marker);
    mark_roots(marker, ROOTS_ORDINARY);
    marker_drain(marker);
    size_t lost = unreached_bytes(POOL_MALLOC), reached = judged - lost;
    if (lost) {
        mark_kept_blocks(marker);
        lost = unreached_bytes(POOL_MALLOC);
    }
    bool eager = options.stress || options.audit || policy.has_condemned ||
                 !usage_over_budget(POOL_MALLOC, KILOBYTES(64));
    bool searched = lost > (eager ? 0 : max_size(WORTH_RECLAIMING, reached / 32));
    searched = searched && rescue(marker) && roots_complete() && malloc_cycle_wanted();
    condemn(marker, searched);
    bool reclaiming = searched && roots_complete() && !options.audit;
    settle_verdicts(reclaiming);
    if (reclaiming) {
        sweep(POOL_MALLOC);
        cache_start_scrubbing();
    }
    pacer_plan_malloc(reached, marker_scanned_bytes(marker));
}
