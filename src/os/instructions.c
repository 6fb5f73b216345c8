/* Instruction patterns for x86-64 and AArch64. Those of x86-64 are tried at every byte. */
#include "os/instructions.h"

#include <string.h>

static int32_t int32_at(const void *place) {
    int32_t value;
    memcpy(&value, place, sizeof value);
    return value;
}

#ifdef __x86_64__
enum { CALL = 0xe8, JUMP = 0xe9, SHORT_JUMP = 0xeb, INDIRECT = 0xff, RSP = 4, RBP = 5 };
enum { INDIRECT_CALL = 2, INDIRECT_JUMP = 4 };

struct operands {
    unsigned mode, first, second;
};

static struct operands operands_in(uint8_t byte) {
    return (struct operands){byte >> 6, byte >> 3 & 7, byte & 7};
}

static size_t indirect_length(const uint8_t *code) {
    static const size_t displacement[] = {0, 1, 4, 0};
    struct operands operands = operands_in(code[1]);
    bool has_index = operands.mode != 3 && operands.second == RSP;
    bool has_no_base = operands.mode == 0 && (has_index ? code[2] & 7 : operands.second) == RBP;
    return 2 + has_index + (has_no_base ? 4 : displacement[operands.mode]);
}

bool follows_call(uintptr_t address, uintptr_t *target) {
    const uint8_t *end = (const uint8_t *)address;
    *target = 0;
    for (const uint8_t *code = end - 7; code <= end - 2; code++)
        if (code[0] == INDIRECT && operands_in(code[1]).first == INDIRECT_CALL &&
            code + indirect_length(code) == end)
            return true;
    *target = address + int32_at(end - 4);
    return end[-5] == CALL;
}

bool may_switch_stacks(struct range code) {
    enum { WIDE = 0x48, HIGH_FIRST = 4, HIGH_SECOND = 1, SWAP_WITH_RAX = 0x94 };
    enum { SWAP = 0x87, STORE = 0x89, LOAD = 0x8b, ADDRESS = 0x8d, MODE_REGISTER = 3 };
    for (const uint8_t *at = (const uint8_t *)code.start; (uintptr_t)at + 3 <= code.end; at++) {
        if ((at[0] & 0xf8) != WIDE)
            continue;
        struct operands operands = operands_in(at[2]);
        unsigned first = operands.first | (at[0] & HIGH_FIRST ? 8 : 0);
        unsigned second = operands.second | (at[0] & HIGH_SECOND ? 8 : 0);
        bool second_is_sp = operands.mode == MODE_REGISTER && second == RSP;
        /* An epilogue restores it from the frame pointer. */
        if ((at[1] == STORE && second_is_sp && first != RBP) || (at[1] == LOAD && first == RSP) ||
            (at[1] == ADDRESS && first == RSP && second != RBP) ||
            (at[1] == SWAP && (first == RSP || second_is_sp)) ||
            (at[0] == WIDE && at[1] == SWAP_WITH_RAX))
            return true;
    }
    return false;
}

bool may_make_system_call(struct range code) {
    return memmem((const void *)code.start, code.end - code.start, "\x0f\x05", 2);
}

bool may_jump_out(struct range code, bool (*accepts)(uintptr_t target, const void *context),
                  const void *context) {
    enum { ESCAPE = 0x0f, SHORT_BRANCH = 0x70, BRANCH = 0x80 };
    const uint8_t *start = (const uint8_t *)code.start, *end = (const uint8_t *)code.end;
    for (const uint8_t *at = start; at + 2 <= end; at++) {
        uint8_t before = at > start ? at[-1] : 0;
        uintptr_t target = code.start;
        /* A run of 0xff is a negative number. */
        if (*at == INDIRECT && before != INDIRECT && operands_in(at[1]).first == INDIRECT_JUMP)
            return true;
        if (*at == SHORT_JUMP || (*at & 0xf0) == SHORT_BRANCH)
            target = (uintptr_t)at + 2 + (int8_t)at[1];
        else if (at + 5 <= end && (*at == JUMP || (before == ESCAPE && (*at & 0xf0) == BRANCH)))
            target = (uintptr_t)at + 5 + int32_at(at + 1);
        if ((target < code.start || target >= code.end) && accepts(target, context))
            return true;
    }
    return false;
}

struct stack_frame interrupted_frame(const ucontext_t *context) {
    const greg_t *saved = context->uc_mcontext.gregs;
    return (struct stack_frame){saved[REG_RIP], saved[REG_RSP], saved[REG_RBP], 0};
}

uintptr_t signal_context_of(const struct stack_frame *frame) {
    static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};
    return memcmp((const void *)frame->ip, sigreturn, sizeof sigreturn) == 0 ? frame->sp : 0;
}
#else
#define FOR_EACH_INSTRUCTION(at, code) for (uintptr_t at = (code).start; at < (code).end; at += 4)

static bool matches(uintptr_t address, uint32_t mask, uint32_t pattern) {
    return ((uint32_t)int32_at((const void *)address) & mask) == pattern;
}

/* The instruction holds a signed count of instructions, in `width` bits from bit `lowest` up. */
static uintptr_t target_of(uintptr_t address, unsigned lowest, unsigned width) {
    uint32_t on_top = (uint32_t)int32_at((const void *)address) << (32 - lowest - width);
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
        if (matches(at, UINT32_MAX, 0xd4000001)) /* svc #0 */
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
#endif
