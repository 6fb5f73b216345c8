/* Frames on x86-64, where a return address is at the top. Include os/frame_rule.h. */
#ifndef CGC_OS_X86_64_FRAMES_H
#define CGC_OS_X86_64_FRAMES_H

struct frame_rule {
    _Alignas(8) int32_t offset;
    uint16_t bp_depth;
    uint16_t kind;
};

static inline size_t rule_ip_depth(struct frame_rule rule) {
    (void)rule;
    return sizeof(uintptr_t);
}

static inline size_t rule_bp_depth(struct frame_rule rule) {
    return rule.bp_depth;
}

static inline struct frame_slots signal_frame_slots(uintptr_t sp) {
    const greg_t *saved = ((const ucontext_t *)sp)->uc_mcontext.gregs;
    return (struct frame_slots){.ip = (uintptr_t)&saved[REG_RIP],
                                .sp = (uintptr_t)&saved[REG_RSP],
                                .bp = (uintptr_t)&saved[REG_RBP]};
}

static inline uintptr_t guessed_caller_sp(uintptr_t bp, uintptr_t callers_bp) {
    (void)callers_bp;
    return bp + 2 * sizeof(uintptr_t);
}

#endif
