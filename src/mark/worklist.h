/* A marker's stack of work, and its other private state. */
#ifndef CGC_MARK_WORKLIST_H
#define CGC_MARK_WORKLIST_H

#include "os/block_lookup.h"
#include "os/meta.h"

/* A batch is big enough for its prefetches to arrive before the next, and stays in the L1 cache. */
enum { BATCH_PIECES = 128, BATCH_BYTES = 4096, PIECE_BYTES = 2048, PENDING_WORDS = 2048 };
/* What a stack has no room for goes to the backlog. */
enum { STACK_PIECES = 8192 };
_Static_assert(BATCH_BYTES + PIECE_BYTES <= MOST_TARGETS * sizeof(uintptr_t), "a batch fits");
_Static_assert(BATCH_PIECES *SHORT_PIECE_WORDS <= 2 * MOST_TARGETS, "the filter has its scratch");

/* Marks that a marker has made but not yet written to heap.unreached. Each word of that has one
   place here, which it shares with others. */
struct pending_marks {
    uint64_t bits[PENDING_WORDS];
    size_t words[PENDING_WORDS];
};

/* What every marker of a cycle is looking for. */
struct search {
    uintptr_t low; /* the unreached blocks are all in [low, low + extent) */
    size_t extent;
    const uint8_t *pages; /* unless NULL, 1 for the pages that hold any */
    bool mostly_misses;
    bool narrowed;
    bool only_displacements;
    bool (*is_weak)(const any_word *slot); /* see marker_skip_weak_slots */
    uint64_t deadline_ns;                  /* 0 for none */
};

/* The batch that mark/stream.h is gathering. */
struct stream {
    struct words pieces[BATCH_PIECES];
    size_t count, bytes;
    uintptr_t prefetched;
};

struct marker {
    /* Of struct words. A size of SCAN_SPECIAL stands for the whole block at that address. */
    struct meta_array work;
    struct search search;
    size_t scanned_bytes;
    size_t just_queued; /* by the last batch */
    range_visitor *diverted;
    bool finds_mostly_marked; /* in the last batch */
    bool shares_marks;        /* other markers may be running */
    bool overflowed;          /* some marked blocks were dropped from `work` unscanned */
    bool has_rescanned;       /* to make up for that, in this cycle */
    word_filter *filter;
    const struct block_lookup *lookup; /* or NULL */
    struct words batch[BATCH_PIECES];
    struct targets targets;
    _Alignas(64) uintptr_t scratch[2 * TARGET_ROOM]; /* for the filter, then for evicted marks */
    struct pending_marks pending;
    struct stream stream;
};

static inline struct words *work_of(const struct marker *marker) {
    return marker->work.items;
}

/* NULL when memory is out. */
struct marker *marker_create(void);
void marker_destroy(struct marker *marker);
void marker_push(struct marker *marker, uintptr_t start, size_t size);
/* Scans one batch from the top of the stack, which is not empty. */
void marker_step(struct marker *marker);
/* Marks from at most a batch of words. With `displaced` the pointer rules apply. */
void scan_pieces(struct marker *marker, const struct words *pieces, size_t count, bool displaced);
/* Queues or scans from `start` to the end of its block. */
void scan_special(struct marker *marker, uintptr_t start);
void scan_diverted(struct marker *marker, struct words piece);

#endif
