/* Registers, frames and glibc's record of a thread on AArch64. Include os/machine.h, and see the
   file for x86-64 for what each name means. */
#ifndef CGC_OS_AARCH64_MACHINE_H
#define CGC_OS_AARCH64_MACHINE_H

#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#include "base/basics.h"

enum { RED_ZONE = 0 };
/* GCC turns a[i] into (a - 1)[i + 1] in a loop that needs i + 1 anyway, and forgets `a`. */
enum { COMPILER_BIAS = 32 };
enum { FRAME_POINTER = 29, LINK_REGISTER = 30, COLUMN_FP = FRAME_POINTER, COLUMN_SP = 31 };
enum { INSTRUCTION_BYTES = 4 };
#define SYSTEM_CALL_INSTRUCTION 0xd4000001

/* x19 to x29, and d8 to d15, where compilers also put pointers when they run short. */
#define PRESERVED_DWARF_NUMBERS \
    19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 73, 74, 75, 76, 77, 78, 79
enum { PRESERVED_REGISTERS = 19 };

/* A descriptor ends at the thread pointer. Two words follow it, then the thread-local variables,
   so it may be out of reach: the stack of a finished thread is then scanned whole. */
enum { DESCRIPTOR_REACH = 16 << 10, THREAD_ID_OFFSET = 0xd0, VECTOR_WORD = 0 };

static inline size_t descriptor_size(void) {
    return (uintptr_t)__builtin_thread_pointer() - (uintptr_t)pthread_self() + 2 * sizeof(void *);
}

static inline uintptr_t machine_ip(const mcontext_t *machine) {
    return machine->pc;
}

static inline uintptr_t machine_sp(const mcontext_t *machine) {
    return machine->sp;
}

static inline uintptr_t machine_link(const mcontext_t *machine) {
    return machine->regs[LINK_REGISTER];
}

/* The kernel puts this record first. */
static inline struct range preserved_vectors(const mcontext_t *machine) {
    const struct fpsimd_context *vectors = (const void *)machine->__reserved;
    return (struct range){(uintptr_t)&vectors->vregs[8], (uintptr_t)&vectors->vregs[16]};
}

/* The hint is xpaclri, which does nothing without pointer authentication. It fills the bits of the
   signature from bit 55. */
static inline uintptr_t code_address_mask(void) {
    register uintptr_t link __asm__("x30") = ~((uintptr_t)1 << 55);
    __asm__("hint #7" : "+r"(link));
    return link;
}

static inline uintptr_t unscramble(uintptr_t word, uintptr_t key) {
    return word ^ key;
}

/* The operand keeps this after the prologue. */
#define SPILLED_REGISTERS()                                \
    ({                                                     \
        uintptr_t bottom;                                  \
        __asm__ volatile("mov %0, sp"                      \
                         : "=r"(bottom)                    \
                         : "r"(__builtin_frame_address(0)) \
                         : "memory");                      \
        bottom;                                            \
    })

/* Clang's __builtin_dwarf_cfa gives the frame pointer. */
#if __has_builtin(__builtin_sponentry)
#define CALLER_SP() ((uintptr_t)__builtin_sponentry())
#else
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#endif

/* The kernel has its own. */
#define SIGNAL_RETURN_FLAG 0
#define SIGNAL_RETURN NULL

#endif
