/* Registers, frames and glibc's record of a thread on x86-64. Include os/machine.h. */
#ifndef CGC_OS_X86_64_MACHINE_H
#define CGC_OS_X86_64_MACHINE_H

#include <ucontext.h>

#include "base/basics.h"

/* The bytes below the stack pointer that a function may use. */
enum { RED_ZONE = 128 };

/* How far before a block a compiler commonly keeps its only pointer to it. Here an instruction can
   add a constant to an indexed address, so there is no need. */
enum { COMPILER_BIAS = 0 };

enum { COLUMN_FP = 6, COLUMN_SP = 7 }; /* in unwind tables */

/* The registers that survive a call, by their DWARF numbers. */
#define PRESERVED_DWARF_NUMBERS 3, 6, 12, 13, 14, 15
enum { PRESERVED_REGISTERS = 6 };

/* A descriptor ends a thread's stack, within DESCRIPTOR_REACH of the top. Its thread-local
   variables lie beneath it, and word VECTOR_WORD at the thread pointer leads to the others. */
enum { DESCRIPTOR_REACH = 4096, THREAD_ID_OFFSET = 0x2d0, VECTOR_WORD = 1 };

static inline size_t descriptor_size(void) {
    return 2304;
}

static inline uintptr_t machine_ip(const mcontext_t *machine) {
    return machine->gregs[REG_RIP];
}

static inline uintptr_t machine_sp(const mcontext_t *machine) {
    return machine->gregs[REG_RSP];
}

/* A return address that is in a register and perhaps not yet on the stack; 0 if none can be. */
static inline uintptr_t machine_link(const mcontext_t *machine) {
    (void)machine;
    return 0;
}

/* The vector registers that survive a call. */
static inline struct range preserved_vectors(const mcontext_t *machine) {
    (void)machine;
    return (struct range){0, 0};
}

/* The bits of a return address that are not a signature. */
static inline uintptr_t code_address_mask(void) {
    return UINTPTR_MAX;
}

/* What a word would stand for if it were one of the registers that setjmp scrambles. */
static inline uintptr_t unscramble(uintptr_t word, uintptr_t key) {
    return (word >> 17 | word << 47) ^ key;
}

/* Where the registers that __builtin_unwind_init spilled begin: with the return address, seven
   words. The padding below them holds old data. */
#define SPILLED_REGISTERS() ((uintptr_t)__builtin_dwarf_cfa() - 7 * sizeof(uintptr_t))

/* The caller's stack pointer, in the function that this is inlined into. */
#define CALLER_SP() ((uintptr_t)__builtin_frame_address(0) + 16)

/* The flag and the function with which the kernel is told how a handler returns. */
void signal_return(void);
#define SIGNAL_RETURN_FLAG 0x04000000
#define SIGNAL_RETURN signal_return

#endif
