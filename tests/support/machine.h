/* What tests can do only in assembly, for each processor. */
#ifndef SUPPORT_MACHINE_H
#define SUPPORT_MACHINE_H

#include <setjmp.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#define INLINED static inline __attribute__((always_inline))

#ifdef __x86_64__
#define SCRATCH "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "memory"

/* long answer(void) { return 42; } */
#define CODE_RETURNING_42 0xb8, 42, 0, 0, 0, 0xc3
/* void call(void (*function)(void)), with a frame pointer:
   push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
#define CODE_CALLING_ARGUMENT 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3

/* Leaves the unwind tables none the wiser. */
INLINED void call_on_stack(void (*function)(void), void *top) {
    __asm__ volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call *%1; mov %%rbx, %%rsp"
                     :
                     : "r"((uintptr_t)top & -16), "r"(function)
                     : "rbx", "rsi", "rdi", SCRATCH);
}

/* Polls nothing without libc, and returns the kernel's result. */
INLINED long raw_poll(long ms) {
    long result;
    __asm__ volatile("mov %1, %%eax; syscall"
                     : "=a"(result)
                     : "i"(SYS_poll), "D"(0L), "S"(0L), "d"(ms)
                     : "rcx", "r11", "memory");
    return result;
}

/* Waits for a signal without libc, with `held` in a register. */
INLINED void raw_pause(void *held) {
    __asm__ volatile("mov %1, %%eax; syscall" : : "b"(held), "i"(SYS_pause) : "rax", "rcx", "r11");
}

INLINED void invert_into_vector_register(void *hidden) {
    __asm__ volatile("movq %0, %%xmm9; pcmpeqd %%xmm8, %%xmm8; pxor %%xmm8, %%xmm9"
                     :
                     : "r"(hidden)
                     : "xmm8", "xmm9");
}

/* glibc scrambles rbp. The other registers that it saves must not hold a plain copy. */
INLINED void save_scrambled(jmp_buf saved, void *pointer) {
    __asm__ volatile(
        "sub $128, %%rsp; push %%rbp; push %%rbx; push %%r12; push %%r13; push %%r14; push %%r15\n"
        "mov %%rsi, %%rbp; xor %%ebx, %%ebx; xor %%r12d, %%r12d; xor %%r13d, %%r13d\n"
        "xor %%r14d, %%r14d; xor %%r15d, %%r15d; call _setjmp@PLT\n"
        "pop %%r15; pop %%r14; pop %%r13; pop %%r12; pop %%rbx; pop %%rbp; add $128, %%rsp"
        : "+S"(pointer), "+D"(saved)
        :
        : SCRATCH);
}
#else
#define SCRATCH                                                                               \
    "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", \
        "x16", "x17", "x18", "x30", "memory"
#define INSTRUCTION(word) (word) & 255, (word) >> 8 & 255, (word) >> 16 & 255, (word) >> 24

#define CODE_RETURNING_42 INSTRUCTION(0xd2800540), INSTRUCTION(0xd65f03c0)
/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
#define CODE_CALLING_ARGUMENT                                                  \
    INSTRUCTION(0xa9bf7bfd), INSTRUCTION(0x910003fd), INSTRUCTION(0xd63f0000), \
        INSTRUCTION(0xa8c17bfd), INSTRUCTION(0xd65f03c0)

INLINED void call_on_stack(void (*function)(void), void *top) {
    __asm__ volatile("mov x19, sp; mov sp, %0; blr %1; mov sp, x19"
                     :
                     : "r"((uintptr_t)top & -16), "r"(function)
                     : "x0", "x1", "x19", SCRATCH);
}

INLINED long raw_ppoll(struct timespec *timeout, void *held) {
    register long result __asm__("x0");
    __asm__ volatile("mov x0, #0; mov x1, #0; mov x2, %1; mov x3, #0; mov x8, %2; svc #0"
                     : "=&r"(result)
                     : "r"(timeout), "i"(SYS_ppoll), "r"(held)
                     : "x1", "x2", "x3", "x8", "memory");
    return result;
}

INLINED long raw_poll(long ms) {
    return raw_ppoll(ms < 0 ? NULL : &(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

INLINED void raw_pause(void *held) {
    raw_ppoll(NULL, held);
}

INLINED void invert_into_vector_register(void *hidden) {
    __asm__ volatile("fmov d20, %0; not v20.8b, v20.8b" : : "r"(hidden) : "v20");
}

/* glibc scrambles the stack pointer, which is word 13. It is exchanged afterwards, since setjmp
   would write on such a stack. */
INLINED void save_scrambled(jmp_buf saved, void *pointer) {
    static jmp_buf own;
    register void *first __asm__("x0") = own;
    uintptr_t sp;
    __asm__ volatile("bl _setjmp; mov %1, sp" : "+r"(first), "=r"(sp) : : "x1", SCRATCH);
    ((uintptr_t *)saved)[13] = ((uintptr_t *)own)[13] ^ sp ^ (uintptr_t)pointer;
    explicit_bzero(own, sizeof own);
    __asm__ volatile("" : : "r"(saved) : "memory");
}
#endif

#endif
