/* A lost block is direct if no other lost block points to it, and what it leads to is indirect.
   That leaves the cycles that nothing leads into. Each gets one direct block: the one whose stack
   appeared first, which does not depend on addresses, and is usually the cycle's oldest block, the
   one that valgrind picks. */
#include "leak/classify.h"

#include "leak/buffer.h"
#include "os/meta.h"

struct classifier {
    struct tally *tally;
    struct block_set pointed_to, counted, tried;
    struct block_set *seen; /* one of the last two */
    uintptr_t scanned;
    struct buffer pending; /* addresses of blocks to follow */
    size_t uncounted;      /* lost blocks */
    size_t *stack_ends;    /* for sorting what is left by stack */
    uintptr_t *left;
};

static void note_pointer(void *context, const struct checked_block *target, size_t offset) {
    struct classifier *classifier = context;
    (void)offset;
    if (target->is_lost && target->start != classifier->scanned)
        block_set_add(&classifier->pointed_to, target->start);
}

static void survey(void *context, const struct checked_block *block) {
    struct classifier *classifier = context;
    if (block->is_lost) {
        classifier->uncounted++;
        classifier->scanned = block->start;
        checked_block_visit_pointers(block, note_pointer, classifier);
    } else if (block->is_tracked) {
        tally_add(classifier->tally, SNAPSHOT_LIVE, block, 0);
    }
}

static void queue_if_new(void *context, const struct checked_block *target, size_t offset) {
    struct classifier *classifier = context;
    (void)offset;
    if (target->is_lost && !block_set_has(&classifier->counted, target->start) &&
        block_set_add(classifier->seen, target->start))
        buffer_append(&classifier->pending, &target->start, sizeof target->start);
}

/* Adds to `seen` the leader and the uncounted lost blocks that it leads to, and counts them if that
   is the set of counted blocks. */
static void follow(struct classifier *classifier, const struct checked_block *leader,
                   struct block_set *seen) {
    struct buffer *pending = &classifier->pending;
    struct checked_block block = *leader;
    classifier->seen = seen;
    block_set_add(seen, block.start);
    for (enum snapshot_kind kind = SNAPSHOT_DIRECT;; kind = SNAPSHOT_INDIRECT) {
        if (seen == &classifier->counted) {
            tally_add(classifier->tally, kind, &block, kind == SNAPSHOT_DIRECT ? 0 : leader->stack);
            classifier->uncounted--;
        }
        checked_block_visit_pointers(&block, queue_if_new, classifier);
        if (!pending->size)
            return;
        pending->size -= sizeof(uintptr_t);
        checked_block_at(((uintptr_t *)pending->data)[BUFFER_COUNT(*pending, uintptr_t)], &block);
    }
}

static void count_if_direct(void *context, const struct checked_block *block) {
    struct classifier *classifier = context;
    if (block->is_lost && !block_set_has(&classifier->pointed_to, block->start))
        follow(classifier, block, &classifier->counted);
}

/* Both passes of a counting sort: the first finds each stack's share, the second fills it. */
static void place_if_left(void *context, const struct checked_block *block) {
    struct classifier *classifier = context;
    if (!block->is_lost || block_set_has(&classifier->counted, block->start))
        return;
    if (classifier->left)
        classifier->left[classifier->stack_ends[block->stack]++] = block->start;
    else
        classifier->stack_ends[block->stack + 1]++;
}

/* A block that no earlier one leads to is a candidate. The last candidate is in a cycle that
   nothing leads into; so, going backwards, is each that a later one has not claimed. */
static void count_sorted_cycles(struct classifier *classifier) {
    uintptr_t *left = classifier->left;
    size_t candidates = 0;
    struct checked_block block;
    for (size_t i = 0; i < classifier->uncounted; i++) {
        if (block_set_has(&classifier->tried, left[i]) || !checked_block_at(left[i], &block))
            continue;
        follow(classifier, &block, &classifier->tried);
        left[candidates++] = block.start;
    }
    while (candidates-- > 0)
        if (!block_set_has(&classifier->counted, left[candidates]) &&
            checked_block_at(left[candidates], &block))
            follow(classifier, &block, &classifier->counted);
}

static bool count_cycles(struct classifier *classifier) {
    size_t stacks = (size_t)depot.last + 2;
    size_t size = stacks * sizeof(size_t) + classifier->uncounted * sizeof(uintptr_t);
    size_t *ends = classifier->stack_ends = meta_alloc(size);
    if (!ends)
        return false;
    checked_blocks_visit(place_if_left, classifier);
    for (size_t stack = 1; stack < stacks; stack++)
        ends[stack] += ends[stack - 1];
    classifier->left = (uintptr_t *)(ends + stacks);
    checked_blocks_visit(place_if_left, classifier);
    count_sorted_cycles(classifier);
    meta_free(ends, size);
    return true;
}

bool classify_blocks(struct tally *tally) {
    struct classifier classifier = {.tally = tally};
    bool done = block_set_init(&classifier.pointed_to) && block_set_init(&classifier.counted) &&
                block_set_init(&classifier.tried);
    if (done) {
        checked_blocks_visit(survey, &classifier);
        if (classifier.uncounted)
            checked_blocks_visit(count_if_direct, &classifier);
        done = (!classifier.uncounted || count_cycles(&classifier)) &&
               !classifier.pending.is_incomplete && !tally->is_incomplete;
    }
    buffer_free(&classifier.pending);
    block_set_free(&classifier.tried);
    block_set_free(&classifier.counted);
    block_set_free(&classifier.pointed_to);
    return done;
}
