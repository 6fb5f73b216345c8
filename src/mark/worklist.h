/* A marker's stack of work, and its other private state. */
#ifndef CGC_MARK_WORKLIST_H
#define CGC_MARK_WORKLIST_H

#include "heap/heap.h"
#include "os/block_lookup.h"
#include "os/meta.h"

/* A batch is big enough for its prefetches to arrive before the next, and stays in the L1 cache. */
enum { BATCH_PIECES = 128, BATCH_BYTES = 4096, PIECE_BYTES = 2048 };
/* A longer range is first split in halves. */
enum { UNSPLIT_BYTES = 16 * PIECE_BYTES };
enum { MOST_MARKERS = 64 };
/* What a stack has no room for goes to the backlog. */
enum { STACK_PIECES = 8192 };
_Static_assert(BATCH_BYTES + PIECE_BYTES <= MOST_TARGETS * sizeof(uintptr_t), "a batch fits");
_Static_assert(BATCH_PIECES *SHORT_PIECE_WORDS <= 2 * MOST_TARGETS, "the filter has its scratch");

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

/* Pieces that are off the stack, and on their way from memory. */
struct batch {
    struct words pieces[BATCH_PIECES];
    size_t count, bytes;
    bool has_special;
};

struct marker {
    struct targets targets;
    _Alignas(64) uintptr_t scratch[2 * TARGET_ROOM]; /* for the filter, then for routing */
    /* Of struct words. A size of SCAN_SPECIAL stands for the whole block at that address. */
    struct meta_array work;
    struct search search;
    size_t scanned_bytes;
    const struct words *upcoming, *upcoming_end; /* of the next batch, still to be prefetched */
    range_visitor *diverted;
    bool finds_mostly_marked; /* in the last batch */
    bool shares_marks;        /* other markers may be running */
    bool overflowed;          /* some marked blocks were dropped from `work` unscanned */
    bool has_rescanned;       /* to make up for that, in this cycle */
    const struct word_filters *filters;
    const struct block_lookup *lookup; /* or NULL */
    struct batch batches[2];
    size_t home;             /* its territory */
    struct lock *chain_lock; /* held by follow_chain, or NULL */
};

static inline struct words *work_of(const struct marker *marker) {
    return marker->work.items;
}

/* How many parts of the next batch are left at each point of a scan. */
enum scan_stage { LAST_CHANCE = 1, BEFORE_MARKING, BEFORE_LOCATING, BEFORE_FILTERING };

/* Memory takes only so many requests at once, and more would hold up the processor. So the next
   batch is asked for in parts, between the stages of this one. */
static ALWAYS_INLINE void prefetch_upcoming(struct marker *marker, enum scan_stage stage) {
    const struct words *piece = marker->upcoming;
    const struct words *end = piece + (size_t)(marker->upcoming_end - piece) / stage;
    marker->upcoming = end;
    for (; piece < end; piece++) {
        /* The next line holds more of the block, or blocks made with it. */
        __builtin_prefetch((const char *)piece->start);
        __builtin_prefetch((const char *)piece->start + 64);
        if (UNLIKELY(piece->size > 80)) {
            __builtin_prefetch((const char *)piece->start + 128);
            __builtin_prefetch((const char *)piece->start + min_size(piece->size - 1, 192));
        }
    }
}

/* NULL when memory is out. */
struct marker *marker_create(void);
void marker_destroy(struct marker *marker);
void marker_push(struct marker *marker, uintptr_t start, size_t size);
/* Scans a few batches from the top of the stack, which is not empty. */
void marker_step(struct marker *marker);
/* Marks from at most a batch of words. With `displaced` the pointer rules apply. */
void scan_pieces(struct marker *marker, const struct words *pieces, size_t count, bool displaced);
/* Queues or scans from `start` to the end of its block. */
void scan_special(struct marker *marker, uintptr_t start);
void scan_diverted(struct marker *marker, struct words piece);

#endif
