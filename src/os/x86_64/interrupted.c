/* Interrupted system calls on x86-64. */
#include "os/interrupted.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>

enum { SYSCALL_BYTES = 2, SMALLEST_PAGE = 4096 };

/* Compilers load the number with the instruction just before `syscall`, nearly always. */
static long number_loaded_before(const unsigned char *syscall) {
    enum { MOVE_TO_EAX = 0xb8, MOVE_BYTES = 5, NUMBER_LIMIT = 1024 };
    if ((uintptr_t)syscall % SMALLEST_PAGE < MOVE_BYTES)
        return CALL_UNKNOWN;
    if (syscall[-2] == 0x31 && syscall[-1] == 0xc0) /* xor %eax, %eax */
        return 0;
    uint32_t number;
    memcpy(&number, syscall - sizeof number, sizeof number);
    if (syscall[-MOVE_BYTES] == MOVE_TO_EAX && number < NUMBER_LIMIT)
        return number;
    return CALL_UNKNOWN;
}

/* `syscall` leaves its return address in rcx and the flags in r11. */
struct interrupted_call interrupted_call_read(const ucontext_t *context) {
    const greg_t *registers = context->uc_mcontext.gregs;
    struct interrupted_call found = {
        .call.arguments = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                           registers[REG_R10], registers[REG_R8], registers[REG_R9]},
        .result = registers[REG_RAX],
        .stack_pointer = registers[REG_RSP],
    };
    if (registers[REG_R11] != registers[REG_EFL])
        return found;
    if (registers[REG_RCX] == registers[REG_RIP]) {
        found.state = CALL_RETURNED;
        found.call.number =
            number_loaded_before((const unsigned char *)registers[REG_RIP] - SYSCALL_BYTES);
    } else if (registers[REG_RCX] == registers[REG_RIP] + SYSCALL_BYTES) {
        found.state = CALL_REWOUND;
        found.call.number = registers[REG_RAX];
    }
    return found;
}

void interrupted_call_finish(ucontext_t *context, enum call_state state, long result) {
    greg_t *registers = context->uc_mcontext.gregs;
    if (state == CALL_REWOUND)
        registers[REG_RIP] += SYSCALL_BYTES;
    registers[REG_RAX] = result;
    registers[REG_RCX] = 0;
}

/* A handler finds this through rbx: threads made by a raw clone have no storage of their own. */
struct attempt_frame {
    volatile long result;
    void *escape[5];
};

/* Its labels must occur once, so it is neither inlined nor specialised. */
__attribute__((noinline, used)) static long
run_attempt(const struct system_call *call, const signal_bits *mask, struct attempt_frame *frame) {
    static const signal_bits all = ~(signal_bits)0;
    long result;
    __asm__ volatile(".macro set_mask set\n"
                     "  mov %[how], %%edi; mov \\set, %%rsi; xor %%edx, %%edx; mov $8, %%r10d\n"
                     "  mov %[sigprocmask], %%eax; syscall\n"
                     ".endm\n"
                     ".globl attempt_begins, attempt_ends\n"
                     ".hidden attempt_begins, attempt_ends\n"
                     "attempt_begins: set_mask %[mask]\n"
                     "  mov 8(%[call]), %%rdi; mov 16(%[call]), %%rsi; mov 24(%[call]), %%rdx\n"
                     "  mov 32(%[call]), %%r10; mov 40(%[call]), %%r8; mov 48(%[call]), %%r9\n"
                     "  mov (%[call]), %%rax; syscall\n"
                     "attempt_ends: mov %%rax, %[result]\n"
                     "  set_mask %[all]\n"
                     ".purgem set_mask"
                     : [result] "=&r"(result)
                     : [call] "r"(call), [mask] "r"(mask), [all] "r"(&all),
                       "b"(frame), [how] "i"(SIG_SETMASK), [sigprocmask] "i"(SYS_rt_sigprocmask)
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory", "cc");
    return result;
}

struct call_attempt call_attempt(const struct system_call *call, const signal_bits *mask) {
    struct attempt_frame frame;
    if (__builtin_setjmp(frame.escape))
        return (struct call_attempt){frame.result, true};
    return (struct call_attempt){run_attempt(call, mask, &frame), false};
}

void call_attempt_break_off(const ucontext_t *context) {
    const greg_t *registers = context->uc_mcontext.gregs;
    const char *at = (const char *)registers[REG_RIP];
    if (!is_in_attempt(context))
        return;
    struct attempt_frame *frame = (struct attempt_frame *)registers[REG_RBX];
    frame->result = at == attempt_ends ? registers[REG_RAX] : -EINTR;
    __builtin_longjmp(frame->escape, 1);
}
