/* Frames on AArch64, where a return address may be anywhere, with the caller's frame pointer
   nearby. Include os/frame_rule.h. */
#ifndef CGC_OS_AARCH64_FRAMES_H
#define CGC_OS_AARCH64_FRAMES_H

enum { IP_DEPTH_BITS = 23, BP_GAP_BITS = 6 };

struct frame_rule {
    _Alignas(8) int32_t offset;
    uint32_t kind : 3;
    int32_t bp_gap : BP_GAP_BITS;      /* words from the saved bp up to the ip; 0 if not saved */
    uint32_t ip_depth : IP_DEPTH_BITS; /* in words */
};

static inline size_t rule_ip_depth(struct frame_rule rule) {
    return rule.ip_depth * sizeof(uintptr_t);
}

static inline size_t rule_bp_depth(struct frame_rule rule) {
    return rule.bp_gap ? (rule.ip_depth + rule.bp_gap) * sizeof(uintptr_t) : 0;
}

static inline struct frame_slots signal_frame_slots(uintptr_t sp) {
    const mcontext_t *saved = &((const ucontext_t *)(sp + sizeof(siginfo_t)))->uc_mcontext;
    return (struct frame_slots){.ip = (uintptr_t)&saved->pc,
                                .sp = (uintptr_t)&saved->sp,
                                .bp = (uintptr_t)&saved->regs[FRAME_POINTER],
                                .link = (uintptr_t)&saved->regs[LINK_REGISTER]};
}

/* A frame pointer does not show where its frame ends. GCC's point to the bottom of theirs, and
   Clang's rules count from bp, so they need no sp. */
static inline uintptr_t guessed_caller_sp(uintptr_t bp, uintptr_t callers_bp) {
    return max_size(bp + 2 * sizeof(uintptr_t), callers_bp);
}

#endif
