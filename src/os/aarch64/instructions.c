/* Instruction patterns for AArch64. */
#include "os/instructions.h"

#define FOR_EACH_INSTRUCTION(at, code) \
    for (uintptr_t at = (code).start; (at) < (code).end; (at) += 4)

static bool matches(uintptr_t address, uint32_t mask, uint32_t pattern) {
    return (*(const uint32_t *)address & mask) == pattern;
}

/* The instruction holds a signed count of instructions, in `width` bits from bit `lowest` up. */
static uintptr_t target_of(uintptr_t address, unsigned lowest, unsigned width) {
    uint32_t on_top = *(const uint32_t *)address << (32 - lowest - width);
    return address + (intptr_t)((int32_t)on_top >> (32 - width)) * 4;
}

bool follows_call(uintptr_t address, uintptr_t *target) {
    bool is_direct = matches(address - 4, 0xfc000000, 0x94000000); /* bl */
    *target = is_direct ? target_of(address - 4, 0, 26) : 0;
    return is_direct || matches(address - 4, 0xfefff000, 0xd63f0000); /* blr, signed or not */
}

bool may_switch_stacks(struct range code) {
    FOR_EACH_INSTRUCTION(at, code) {
        /* add sp, REGISTER, #N, which is also mov, unless the register is sp or x29. */
        if (matches(at, 0xff80001f, 0x9100001f) && !matches(at, 0x3a0, 0x3a0))
            return true;
    }
    return false;
}

bool may_make_system_call(struct range code) {
    FOR_EACH_INSTRUCTION(at, code) {
        if (matches(at, UINT32_MAX, SYSTEM_CALL_INSTRUCTION))
            return true;
    }
    return false;
}

bool may_jump_out(struct range code, bool (*accepts)(uintptr_t target, const void *context),
                  const void *context) {
    FOR_EACH_INSTRUCTION(at, code) {
        uintptr_t target = code.start;
        if (matches(at, 0xfefff000, 0xd61f0000)) /* br, signed or not */
            return true;
        if (matches(at, 0xfc000000, 0x14000000)) /* b */
            target = target_of(at, 0, 26);
        else if (matches(at, 0xff000000, 0x54000000) || matches(at, 0x7e000000, 0x34000000))
            target = target_of(at, 5, 19); /* b.cond, cbz and cbnz */
        if ((target < code.start || target >= code.end) && accepts(target, context))
            return true;
    }
    return false;
}

struct stack_frame interrupted_frame(const ucontext_t *context) {
    const mcontext_t *saved = &context->uc_mcontext;
    return (struct stack_frame){saved->pc, saved->sp, saved->regs[29], saved->regs[30]};
}

uintptr_t signal_context_of(const struct stack_frame *frame) {
    bool returns = matches(frame->ip, UINT32_MAX, 0xd2801168) && /* mov x8, #SYS_rt_sigreturn */
                   may_make_system_call((struct range){frame->ip + 4, frame->ip + 8});
    return returns ? frame->sp + sizeof(siginfo_t) : 0;
}
