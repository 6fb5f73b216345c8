/* The malloc family in leaks mode: each block gets a note of its stack and its requested size. */
#ifndef CGC_LEAK_TRACKING_H
#define CGC_LEAK_TRACKING_H

#include "heap/heap.h"
#include "leak/depot.h"

/* All zeros in a block that is not tracked. */
struct __attribute__((may_alias)) note {
    uint64_t stack : STACK_ID_BITS;
    uint64_t is_tracked : 1;
    uint64_t is_ignored : 1;
    uint64_t is_retired : 1; /* freed, and never to be handed out again */
    uint64_t lineage : 11;   /* see tracking_disown_blocks */
    uint64_t slack : 24;     /* the block's size less the requested size */
};

static inline struct note note_of(const struct block *block) {
    const struct note *notes = (const struct note *)block->span->notes;
    return notes && block->span->kind == KIND_MALLOC ? notes[block->slot] : (struct note){0};
}

/* Whether the block is never to be reported as lost. */
bool note_keeps_alive(struct note note);

/* Blocks are zeroed, since what their last owner left would hide leaks. Failure gives NULL and
   ENOMEM. Reach these by tail calls: every frame on the way has to be unwound. */
void *tracking_allocate(size_t size, size_t alignment);
void *tracking_resize(void *pointer, size_t size);
void tracking_free(void *pointer);

/* For protect mode: the caller's stack, and a new note for a block that was resized in place. */
stack_id tracking_stack(void);
void tracking_note_resize(void *pointer, size_t size);

/* Ignored blocks are not reported, and keep what they point to alive. */
void tracking_ignore(uintptr_t address);
/* Blocks that a thread allocates are ignored while it has disabled more often than enabled. */
void tracking_disable(void);
void tracking_enable(void);
/* Keeps every block that exists now alive. For the child of a process with several threads: the
   others vanish with what they held, and that is not the child's leak. */
void tracking_disown_blocks(void);

#endif
