/* Instruction patterns for x86-64. They are tried at every byte. */
#include "os/instructions.h"

#include <string.h>

static int32_t int32_at(const void *place) {
    int32_t value;
    memcpy(&value, place, sizeof value);
    return value;
}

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
