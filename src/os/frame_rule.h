/* How to get from a frame to its caller, in a form that takes a few instructions to apply. */
#ifndef CGC_OS_FRAME_RULE_H
#define CGC_OS_FRAME_RULE_H

#include "os/machine.h"

/* A function that is waiting for a call to return. */
struct frame {
    uintptr_t ip; /* the return address */
    uintptr_t sp; /* as it will be after the return */
    uintptr_t bp; /* the register that is the frame pointer, where there is one */
};

enum frame_rule_kind {
    RULE_UNKNOWN,
    RULE_FROM_SP,   /* the caller's sp is sp + offset */
    RULE_FROM_BP,   /* it is bp + offset */
    RULE_GUESSED,   /* for code without unwind tables: bp may point to the caller's bp and ip */
    RULE_REALIGNED, /* the caller's sp is saved at bp + offset, and its bp at bp */
    RULE_SIGNAL,    /* the frame is the kernel's, and holds a ucontext_t */
    RULE_LINKED,    /* as RULE_FROM_SP, with the return address still in its register */
    RULE_LAST,      /* there is no caller, or no way to find it */
};

/* Where a frame keeps its caller's registers; 0 for one that is not in memory. */
struct frame_slots {
    uintptr_t ip, sp, bp, link;
};

/* Each processor has a struct frame_rule of eight bytes with a `kind` and an `offset`, and:
   - rule_ip_depth and rule_bp_depth: how far below the caller's sp those are saved; for bp, 0 if it
     is unchanged;
   - signal_frame_slots, of the kernel's frame at an sp;
   - guessed_caller_sp, from the frame's bp and its caller's. */
#ifdef __x86_64__
#include "os/x86_64/frames.h"
#else
#include "os/aarch64/frames.h"
#endif

/* The rule for frames that will return to `ip`, which lies in a module. Calls must not overlap. */
struct frame_rule frame_rule_learn(uintptr_t ip);
/* Learns further rules from libunwind, where that is of use and can be loaded. Allocates, and must
   not be called from inside malloc. */
void frame_rules_prefer_libunwind(void);

/* The caller of the function that this is inlined into. */
#define CALLER_FRAME()                                                                  \
    ((struct frame){.ip = (uintptr_t)__builtin_return_address(0) & code_address_mask(), \
                    .sp = CALLER_SP(),                                                  \
                    .bp = *(uintptr_t *)__builtin_frame_address(0)})

#endif
