/* A marker's stack of work, and its other private state. */
#ifndef CGC_MARK_WORKLIST_H
#define CGC_MARK_WORKLIST_H

#include "os/meta.h"
#include "os/word_filter.h"

/* A batch is big enough for its prefetches to arrive before the next, and stays in the L1 cache. */
enum { BATCH_PIECES = 64, BATCH_BYTES = 4096, PIECE_BYTES = 2048, PENDING_WORDS = 512 };
/* What a stack has no room for goes to the backlog. */
enum { STACK_PIECES = 8192 };
enum { MOST_CANDIDATES = (BATCH_BYTES + PIECE_BYTES) / sizeof(uintptr_t) };

/* Marks that a marker has made but not yet written to one word of heap.unreached. */
struct pending_marks {
    size_t word;
    uint64_t bits;
};

/* What every marker of a cycle is looking for. */
struct search {
    uintptr_t low; /* the unreached blocks are all in [low, low + extent) */
    size_t extent;
    const uint8_t *pages; /* unless NULL, 1 for the pages that hold any */
    bool narrowed;
    bool only_displacements;
    bool (*is_weak)(const any_word *slot); /* see marker_skip_weak_slots */
    uint64_t deadline_ns;                  /* 0 for none */
};

struct marker {
    /* Of struct words. A size of SCAN_SPECIAL stands for the whole block at that address. */
    struct meta_array work;
    struct search search;
    size_t scanned_bytes;
    range_visitor *diverted;
    bool shares_marks;        /* other markers may be running */
    bool finds_mostly_marked; /* in the last batch */
    bool overflowed;          /* some marked blocks were dropped from `work` unscanned */
    word_filter *filter;
    struct words batch[BATCH_PIECES];
    uintptr_t candidates[MOST_CANDIDATES + FILTER_SLACK];
    struct words targets[MOST_CANDIDATES];
    struct pending_marks pending[PENDING_WORDS], evicted[MOST_CANDIDATES];
};

/* NULL when memory is out. */
struct marker *marker_create(void);
void marker_destroy(struct marker *marker);
void marker_push(struct marker *marker, uintptr_t start, size_t size);
/* Writes out the pending marks. */
void marker_publish(struct marker *marker);
/* Scans one batch from the top of the stack, which is not empty. */
void marker_step(struct marker *marker);

#endif
