/* Interrupted system calls on AArch64. The number stays in x8, but the result replaces the first
   argument, and only the code at the program counter shows that a call was made at all. */
#include "os/interrupted.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "os/zone.h"

enum { NUMBER_REGISTER = 8, NUMBER_LIMIT = 1024, SMALLEST_PAGE = 4096 };

static bool is_system_call(const uint32_t *instruction) {
    return memory_is_readable((uintptr_t)instruction) && *instruction == SYSTEM_CALL_INSTRUCTION;
}

static bool is_in_libc(const void *code) {
    struct dl_find_object libc;
    return _dl_find_object((void *)gettid, &libc) == 0 && code >= libc.dlfo_map_start &&
           code < libc.dlfo_map_end;
}

static uint32_t register_at(uint32_t instruction, unsigned shift) {
    return instruction >> shift & 31;
}

/* A bit for each register that the instruction may change; all of them if it may branch. */
static uint32_t changed_by(uint32_t instruction) {
    uint32_t target = 1U << register_at(instruction, 0);
    if ((instruction & 0x1c000000) == 0x10000000 || (instruction & 0x0e000000) == 0x0a000000)
        return target; /* arithmetic */
    if ((instruction & 0x3b000000) == 0x39000000)
        return target; /* a load or store at an offset */
    if ((instruction & 0x3b800000) == 0x29000000)
        return target | 1U << register_at(instruction, 10); /* the same of a pair */
    return UINT32_MAX;
}

/* glibc up to 2.40 keeps the arguments in other registers while it enables cancellation, and copies
   them just before the call. Other code might jump in after such a copy. */
static bool recover_first_argument(const uint32_t *call, const mcontext_t *machine, long *first) {
    enum { MOST_INSTRUCTIONS = 10 };
    const uint32_t copy_to_x0 = 0xaa0003e0, source_field = 31 << 16;
    uint32_t changed = 1;
    for (const uint32_t *at = call; at > call - MOST_INSTRUCTIONS; at--) {
        if ((uintptr_t)at % SMALLEST_PAGE == 0 && !memory_is_readable((uintptr_t)(at - 1)))
            return false;
        uint32_t source = register_at(at[-1], 16);
        if ((at[-1] & ~source_field) == copy_to_x0 && source < FRAME_POINTER) {
            *first = (long)machine->regs[source];
            return !(changed >> source & 1) && is_in_libc(call);
        }
        if (changed_by(at[-1]) & 1)
            return false;
        changed |= changed_by(at[-1]);
    }
    return false;
}

/* A thread that is about to make a call looks as if it had been rewound. */
struct interrupted_call interrupted_call_read(const ucontext_t *context) {
    const mcontext_t *machine = &context->uc_mcontext;
    struct interrupted_call found = {.call.number = (long)machine->regs[NUMBER_REGISTER],
                                     .result = (long)machine->regs[0],
                                     .stack_pointer = machine->sp};
    if (machine->regs[NUMBER_REGISTER] >= NUMBER_LIMIT || machine->pc % INSTRUCTION_BYTES)
        return found;
    for (size_t i = 0; i < LENGTH_OF(found.call.arguments); i++)
        found.call.arguments[i] = (long)machine->regs[i];
    const uint32_t *next = (const uint32_t *)machine->pc;
    if (is_system_call(next)) {
        found.state = CALL_REWOUND;
    } else if (is_system_call(next - 1)) {
        found.state = CALL_RETURNED;
        found.lacks_first_argument =
            !recover_first_argument(next - 1, machine, &found.call.arguments[0]);
    }
    return found;
}

/* No register is free to mark the call as finished. */
void interrupted_call_finish(ucontext_t *context, enum call_state state, long result) {
    if (state == CALL_REWOUND)
        context->uc_mcontext.pc += INSTRUCTION_BYTES;
    context->uc_mcontext.regs[0] = result;
}

extern INTERNAL const char attempt_escapes[];

/* A handler that breaks it off comes back to its last label with only the stack and frame pointers
   restored. Its labels must occur once, so it is neither inlined nor specialised. */
__attribute__((noinline, used)) struct call_attempt call_attempt(const struct system_call *call,
                                                                 const signal_bits *mask) {
    static const signal_bits all = ~(signal_bits)0;
    register long result __asm__("x9") = (long)call;
    register long broken_off __asm__("x10") = (long)mask;
    register const signal_bits *all_signals __asm__("x11") = &all;
    __asm__ volatile(".macro set_mask set\n"
                     "  mov x0, %[how]; mov x1, \\set; mov x2, #0; mov x3, #8\n"
                     "  mov x8, %[sigprocmask]; svc #0\n"
                     ".endm\n"
                     ".globl attempt_begins, attempt_ends\n"
                     ".hidden attempt_begins, attempt_ends\n"
                     "attempt_begins: set_mask x10\n"
                     "  ldp x8, x0, [x9]; ldp x1, x2, [x9, #16]; ldp x3, x4, [x9, #32]\n"
                     "  ldr x5, [x9, #48]; svc #0\n"
                     "attempt_ends: mov x9, x0\n"
                     "  set_mask x11\n"
                     "  mov x10, #0\n"
                     "attempt_escapes:\n"
                     ".purgem set_mask"
                     : "+r"(result), "+r"(broken_off), "+r"(all_signals)
                     : [how] "i"(SIG_SETMASK), [sigprocmask] "i"(SYS_rt_sigprocmask)
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x12", "x13", "x14",
                       "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25",
                       "x26", "x27", "x28", "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7",
                       "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18",
                       "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29",
                       "v30", "v31", "memory", "cc");
    return (struct call_attempt){result, broken_off};
}

/* By `ret`, which needs no landing pad. */
void call_attempt_break_off(const ucontext_t *context) {
    const mcontext_t *machine = &context->uc_mcontext;
    if (!is_in_attempt(context))
        return;
    long result = machine->pc == (uintptr_t)attempt_ends ? (long)machine->regs[0] : -EINTR;
    __asm__ volatile("mov x9, %0; mov x10, #1; mov sp, %1; mov x29, %2; ret %3"
                     :
                     : "r"(result), "r"(machine->sp), "r"(machine->regs[FRAME_POINTER]),
                       "r"(attempt_escapes)
                     : "x9", "x10", "memory");
    __builtin_unreachable();
}
