/* How to get from an x86-64 frame to its caller, in a form that takes a few instructions to apply.
   Rules are learned by watching an unwinding library. */
#ifndef CGC_OS_FRAME_RULE_H
#define CGC_OS_FRAME_RULE_H

#include "os/unwinder.h"

#include <stddef.h>
#include <ucontext.h>

enum frame_rule_kind {
    RULE_UNKNOWN,
    RULE_FROM_SP,   /* the caller's sp is sp + offset */
    RULE_FROM_BP,   /* it is bp + offset */
    RULE_GUESSED,   /* the same, for code without unwind tables, which may keep a frame pointer */
    RULE_REALIGNED, /* it is saved at bp + offset, and the caller's bp at bp */
    RULE_SIGNAL,    /* the frame is the kernel's: a ucontext_t at sp */
    RULE_LAST,      /* there is no caller, or no way to find it */
};

struct frame_rule {
    _Alignas(8) int32_t offset;
    uint16_t bp_depth; /* how far below the caller's sp its bp is saved; 0 if bp is unchanged */
    uint16_t kind;
};

#define GUESSED_RULE \
    { .offset = 16, .bp_depth = 16, .kind = RULE_GUESSED }

/* Where a frame keeps its caller's registers; 0 for one that is not in memory. */
struct frame_slots {
    uintptr_t ip, sp, bp;
};

/* Asks the kernel, so that it cannot fault. Keeps errno. */
bool memory_is_readable(uintptr_t address);

/* The rule for frames that will return to `ip`, which lies in a module. Calls must not overlap. */
struct frame_rule frame_rule_learn(unwinder_step *step, uintptr_t ip);

/* The caller of the function that this is inlined into. */
#define CALLER_FRAME()                                                \
    ((struct frame){.ip = (uintptr_t)__builtin_return_address(0),     \
                    .sp = (uintptr_t)__builtin_frame_address(0) + 16, \
                    .bp = *(uintptr_t *)__builtin_frame_address(0)})

static inline struct frame_slots signal_frame_slots(uintptr_t sp) {
    const greg_t *saved = ((const ucontext_t *)sp)->uc_mcontext.gregs;
    return (struct frame_slots){.ip = (uintptr_t)&saved[REG_RIP],
                                .sp = (uintptr_t)&saved[REG_RSP],
                                .bp = (uintptr_t)&saved[REG_RBP]};
}

#endif
