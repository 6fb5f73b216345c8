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

enum { FIRST_STEP_NS = 100000 };

static struct {
    bool started;
    bool has_condemned;
} policy;

/* Of the cycle under way. */
static struct tally {
    size_t judged, large, reached, lost; /* bytes */
    bool eager, any_lost, searched;
} tally;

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

static void make_unreached(struct marker *marker, struct span *span) {
    (void)marker;
    span_unreach_all(span);
}

static bool begin(struct marker *marker) {
    (void)marker;
    const char *hider = hider_among(roots_maps());
    if (hider) {
        malloc_cycle_stop_reclaiming(hider);
        cycle_skip_the_rest();
    }
    tally = (struct tally){.eager = options.stress || options.audit || policy.has_condemned ||
                                    !usage_over_budget(POOL_MALLOC, KILOBYTES(64))};
    return true;
}

static bool make_blocks_unreached(struct marker *marker) {
    return take_snapshot(marker, make_unreached);
}

static void keep_if_malloc(struct marker *marker, struct span *span) {
    (void)marker;
    span->has_verdicts |= span->kind == KIND_MALLOC;
    for (size_t word = 0; span->kind == KIND_MALLOC && word < span_words(span); word++)
        span_verdicts(span)->kept[word] |= span_unreached(span)[word];
}

static bool keep_start_up_blocks(struct marker *marker) {
    if (policy.started)
        return true;
    if (!walk_spans(marker, keep_if_malloc))
        return false;
    policy.started = true;
    pacer_plan_malloc(0, 0);
    cycle_skip_the_rest();
    return true;
}

static void mark_unless_malloc(struct marker *marker, struct span *span) {
    if (span->kind != KIND_MALLOC)
        return mark_slots(marker, span, span->allocated);
    size_t bytes = span_unreached_bytes(span);
    tally.judged += bytes;
    tally.large += span->size_class ? 0 : bytes;
}

static bool mark_other_pools(struct marker *marker) {
    return walk_spans(marker, mark_unless_malloc);
}

static void mark_ordinary_roots(struct marker *marker) {
    mark_roots(marker, ROOTS_ORDINARY);
    finalizers_mark_roots(marker);
}

/* In slices this may miss blocks. The rescue looks everywhere again, and does not. */
static bool mark_roots_once(struct marker *marker) {
    return trace_once(marker, mark_ordinary_roots);
}

static void count_lost(struct marker *marker, struct span *span) {
    (void)marker;
    if (span->kind == KIND_MALLOC)
        tally.lost += span_unreached_bytes(span);
}

static bool is_worth_a_search(size_t lost, size_t reached) {
    return lost > (tally.eager ? 0 : max_size(WORTH_RECLAIMING, reached / 32));
}

/* A heap of buffers is nearly all reached long before it has been read. Once too little is left to
   be worth reclaiming, the cycle ends. */
static bool mark_while_worthwhile(struct marker *marker) {
    if (cycle.sliced || tally.eager || tally.large < tally.judged / 2)
        return marker_drain(marker);
    bool is_drained = false;
    for (uint64_t step_ns = FIRST_STEP_NS; !is_drained; step_ns *= 2) {
        marker_set_deadline(marker, monotonic_ns() + step_ns);
        is_drained = marker_drain(marker);
        marker_set_deadline(marker, 0);
        tally.lost = 0;
        walk_spans(marker, count_lost);
        size_t reached = saturating_subtract(tally.judged, tally.lost);
        if (!is_worth_a_search(tally.lost, reached)) {
            pacer_plan_malloc(reached, marker_scanned_bytes(marker));
            cycle_skip_the_rest();
            break;
        }
    }
    tally.lost = 0;
    return true;
}

static bool count_reached_blocks(struct marker *marker) {
    if (!walk_spans(marker, count_lost))
        return false;
    tally.reached = saturating_subtract(tally.judged, tally.lost);
    tally.any_lost = tally.lost;
    tally.lost = 0;
    return true;
}

static void mark_if_kept(struct marker *marker, struct span *span) {
    if (span->has_verdicts)
        mark_slots(marker, span, span_verdicts(span)->kept);
}

static bool mark_kept_blocks(struct marker *marker) {
    return !tally.any_lost || walk_spans(marker, mark_if_kept);
}

static bool decide_on_rescue(struct marker *marker) {
    if (tally.any_lost && !walk_spans(marker, count_lost))
        return false;
    tally.searched = is_worth_a_search(tally.lost, tally.reached);
    policy.has_condemned = false;
    if (tally.searched)
        rescue_begin(marker);
    return true;
}

static bool track_for_rescue(struct marker *marker) {
    return !tally.searched || start_tracking(marker);
}

static bool search_marked_blocks(struct marker *marker) {
    return !tally.searched || rescue_from_blocks(marker);
}

static bool search_roots(struct marker *marker) {
    if (tally.searched && !rescue_from_roots(marker))
        return false;
    tally.searched = tally.searched && rescue_end(marker) && roots_complete();
    return true;
}

static bool may_condemn(void) {
    return tally.searched && roots_complete() && malloc_cycle_wanted();
}

/* Blocks that were not condemned before are kept for now, so what they point to is too. What then
   stays unreached has had its two cycles. */
static void condemn_unreached(struct marker *marker, struct span *span) {
    struct verdicts *verdicts = span_verdicts(span);
    bool condemns = may_condemn() && span->kind == KIND_MALLOC && span_unreached_bytes(span);
    if (!condemns && !span->has_verdicts)
        return;
    slot_bits newly;
    for (size_t word = 0; word < span_words(span); word++) {
        /* A block may have been given away since the kept ones were marked. */
        uint64_t lost = condemns ? span_unreached(span)[word] : 0;
        newly[word] = lost & (~verdicts->condemned[word] | verdicts->kept[word]);
        verdicts->condemned[word] = lost & ~verdicts->kept[word];
    }
    span->has_verdicts = true;
    policy.has_condemned |= condemns;
    /* Between slices, the program may free one of them. */
    if (condemns)
        span_watch_frees(span, true);
    mark_slots(marker, span, newly);
}

static bool condemn(struct marker *marker) {
    return walk_spans(marker, condemn_unreached);
}

/* Watches for the program freeing a block that stays condemned. */
static void settle_verdicts(struct marker *marker, struct span *span) {
    (void)marker;
    if (span->kind != KIND_MALLOC || !span->has_verdicts)
        return;
    struct verdicts *verdicts = span_verdicts(span);
    bool reclaiming = may_condemn() && !options.audit;
    uint64_t any = 0;
    for (size_t word = 0; word < span_words(span); word++) {
        uint64_t lost = span_unreached(span)[word] &= verdicts->condemned[word];
        if (options.audit)
            verdicts->doomed[word] |= lost;
        if (reclaiming)
            verdicts->condemned[word] &= ~lost;
        any |= verdicts->condemned[word] |= verdicts->doomed[word];
    }
    span_watch_frees(span, any);
    if (reclaiming) {
        sweep_span(span, false);
        cache_start_scrubbing();
    }
}

static bool reclaim(struct marker *marker) {
    cycle.judged = roots_complete();
    if (!walk_spans(marker, settle_verdicts))
        return false;
    pacer_plan_malloc(tally.reached, marker_scanned_bytes(marker));
    return true;
}

phase *const malloc_cycle_phases[] = {
    begin,
    make_blocks_unreached,
    keep_start_up_blocks,
    mark_other_pools,
    mark_roots_once,
    mark_while_worthwhile,
    count_reached_blocks,
    mark_kept_blocks,
    marker_drain,
    decide_on_rescue,
    track_for_rescue,
    search_marked_blocks,
    search_roots,
    stop_tracking,
    condemn,
    marker_drain,
    reclaim,
    NULL,
};
