/* The one marker. It clears a block's bit in heap.unreached and queues its words for scanning.
   Everything here needs the world stopped and the roots open. */
#ifndef CGC_MARK_MARKER_H
#define CGC_MARK_MARKER_H

#include "heap/heap.h"

enum { LARGEST_DISPLACEMENT = 4096 };

/* Which addresses keep a GC_* block alive when they are found outside stacks and registers. */
struct pointer_rules {
    _Alignas(32) uint64_t
        displacements[LARGEST_DISPLACEMENT / 64]; /* a bit for each valid offset */
    char padding[16];
    /* Otherwise any address in the block does, and requests are padded by a byte so that the one
       just past the end is among them. */
    bool only_displacements;
};

extern INTERNAL struct pointer_rules pointer_rules;
_Static_assert(offsetof(struct pointer_rules, only_displacements) % 32 >= 16, "see struct cache");

/* The marker for this thread; NULL when memory is out. `pool` is the one being judged. */
struct marker *marker_open(enum pool pool);
/* Counts the slots in threads' caches as reached, so that they are neither scanned nor swept. */
void marker_exempt_cached_slots(void);
/* Those two, with every allocated block made unreached in between. */
struct marker *marker_begin(enum pool pool);
void marker_end(struct marker *marker);
/* Starts a slice of a marking that the program runs in between. A deadline of 0 is none. */
void marker_resume(struct marker *marker, uint64_t deadline_ns);
void marker_set_deadline(struct marker *marker, uint64_t deadline_ns);
bool marker_is_late(const struct marker *marker);
/* From now on, words outside the collected blocks are passed over where `is_weak` says so. */
void marker_skip_weak_slots(struct marker *marker, bool (*is_weak)(const any_word *slot));

/* Queues the aligned words of a range, which must stay as they are until marker_drain. */
void mark_range(struct marker *marker, uintptr_t start, uintptr_t end);
/* The same for a range of the heap that may be partly protected, or mostly untouched. */
void mark_range_carefully(struct marker *marker, uintptr_t start, uintptr_t end);
/* Marks from the range before returning. With `any_interior` the pointer rules do not apply. */
void mark_range_now(struct marker *marker, uintptr_t start, uintptr_t end, bool any_interior);
/* The same with `any_interior`, as a range_visitor. */
void mark_like_stack(void *marker, uintptr_t start, uintptr_t end);
/* Marks from one word, under the pointer rules. */
void mark_word(struct marker *marker, uintptr_t word);
/* Marks a block and queues its contents. False if it was marked already. */
bool mark_block(struct marker *marker, const struct block *block);
/* The two halves of that. */
bool mark_without_scanning(const struct block *block);
void mark_contents(struct marker *marker, const struct block *block);
void unmark_block(const struct block *block);
/* Marks the blocks of a span whose bits are set, or only queues their contents. */
void mark_slots(struct marker *marker, struct span *span, const uint64_t *bits);
void mark_slot_contents(struct marker *marker, const struct span *span, const uint64_t *bits);
/* Queues what a run of one span's blocks holds within `part`. */
void mark_part_of_run(struct marker *marker, struct range run, struct range part);
/* Queues the window that its page names of each small block in a part of one span. */
void mark_windows(struct marker *marker, struct range part);
/* Marks from the roots of a root_scope. */
void mark_roots(struct marker *marker, unsigned scope);

/* Worth calling once few spans have unreached blocks: pointers to the rest are then rejected
   early. No block may become unreached afterwards. */
void marker_narrow(struct marker *marker);
/* Hardly any pointer will lead to an unreached block. */
void marker_expect_misses(struct marker *marker);
/* The same in steps, given those spans in address order. Without the first two, the last makes the
   search cover the heap as it is now. */
void marker_start_narrowing(void);
void marker_search_span(const struct span *span);
void marker_bound_search(struct marker *marker);

/* Scans until nothing is queued. False if the deadline came first. */
bool marker_drain(struct marker *marker);
/* The same if much is, so that the backlog does not grow with the heap. */
bool marker_drain_if_long(struct marker *marker);

/* From now on `scan` gets whatever would have been searched for pointers, with the marker as its
   context; NULL goes back to the ordinary search. */
void marker_divert(struct marker *marker, range_visitor *scan);

/* Bytes scanned in this cycle: what it cost. */
size_t marker_scanned_bytes(const struct marker *marker);

#endif
