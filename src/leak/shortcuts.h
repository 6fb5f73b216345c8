/* A thread's most frequent stacks, each with the words that prove it. Most allocations come from a
   few dozen stacks, and recognising one takes a third of the time of even a short walk. */
#ifndef CGC_LEAK_SHORTCUTS_H
#define CGC_LEAK_SHORTCUTS_H

#include "leak/depot.h"
#include "os/frame_rule.h"

enum {
    SHORTCUT_WORDS = 36,
    SHORTCUT_SET_BITS = 6,
    SHORTCUT_SETS = 1 << SHORTCUT_SET_BITS,
    SHORTCUT_WAYS = 4,
};

/* A word of the stack that a walk depended on. */
struct witness {
    const uintptr_t *address;
    uintptr_t value;
};

struct shortcut {
    uintptr_t bp, bp_mask; /* the mask is 0 if the stack does not depend on bp */
    stack_id stack;
    uint16_t count;
    uint16_t offsets[SHORTCUT_WORDS]; /* in words from sp, innermost first */
    uintptr_t values[SHORTCUT_WORDS];
};

/* All zeros is empty. */
struct shortcuts {
    uint64_t keys[SHORTCUT_SETS][SHORTCUT_WAYS];
    unsigned offers;
    struct shortcut entries[SHORTCUT_SETS][SHORTCUT_WAYS];
};

/* Tells of a stack that had to be walked from `frame`. Its witnesses come outermost first. */
void shortcuts_offer(struct shortcuts *shortcuts, const struct frame *frame, uintptr_t bp_mask,
                     const struct witness *witnesses, size_t count, stack_id stack);
void shortcuts_clear(struct shortcuts *shortcuts);

/* The stack pointer is the sum of all the frames' sizes, so few stacks share a key. */
static inline uint64_t shortcut_key(struct frame frame) {
    return (frame.ip * UINT64_C(0xd1342543de82ef95) + frame.sp) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline size_t shortcut_set(uint64_t key) {
    return key >> (64 - SHORTCUT_SET_BITS);
}

/* Up to the first difference, it reads only what a walk would read. */
static inline bool shortcut_applies(const struct shortcut *shortcut, struct frame frame) {
    if ((shortcut->bp ^ frame.bp) & shortcut->bp_mask)
        return false;
    for (size_t i = 0; i < shortcut->count; i++)
        if (((const uintptr_t *)frame.sp)[shortcut->offsets[i]] != shortcut->values[i])
            return false;
    return true;
}

/* The stack from `frame` outwards, or 0 if it has to be walked. */
static inline stack_id shortcuts_find(const struct shortcuts *shortcuts, struct frame frame) {
    uint64_t key = shortcut_key(frame);
    size_t set = shortcut_set(key);
    for (size_t way = 0; way < SHORTCUT_WAYS; way++)
        if (shortcuts->keys[set][way] == key &&
            shortcut_applies(&shortcuts->entries[set][way], frame))
            return shortcuts->entries[set][way].stack;
    return 0;
}

#endif
