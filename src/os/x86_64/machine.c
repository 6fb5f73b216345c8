/* Signal contexts, stack switching and glibc's private words on x86-64. */
#include "os/machine.h"

#include <sys/platform/x86.h>

enum { XMM_OFFSET = 160, SOFTWARE_OFFSET = 464, EXTENDED_MAGIC = 0x46505853 };

/* Unwinders and debuggers know a signal frame by exactly these instructions, if the byte before
   them belongs to no function. */
__asm__(".text\n nop\n nop\n .hidden signal_return\n .globl signal_return\n"
        "signal_return:\n __restore_rt:\n mov $15, %rax\n syscall\n");

void machine_registers(const mcontext_t *machine, struct range registers[2]) {
    registers[0] = range_of(machine->gregs, REG_RIP * sizeof(greg_t));
    registers[1] = (struct range){0, 0};
    const char *vectors = (const char *)machine->fpregs;
    if (!vectors)
        return;
    const struct _fpx_sw_bytes *extended = (const void *)(vectors + SOFTWARE_OFFSET);
    size_t size = extended->magic1 == EXTENDED_MAGIC ? extended->xstate_size : SOFTWARE_OFFSET;
    registers[1] = range_of(vectors + XMM_OFFSET, size - XMM_OFFSET);
}

uintptr_t coroutine_return_address(const mcontext_t *machine) {
    return *(const any_word *)machine_sp(machine);
}

/* The ABI fixes the header: the descriptor, its table of thread-local blocks, and itself again. */
bool starts_descriptor(const any_word *words) {
    return words[0] == (uintptr_t)words && words[2] == (uintptr_t)words;
}

uintptr_t scrambling_key(void) {
    uintptr_t key;
    __asm__("mov %%fs:0x30, %0" : "=r"(key));
    return key;
}

uint32_t protection_keys_exchange(uint32_t denied) {
    uint32_t previous = 0;
    if (CPU_FEATURE_PRESENT(OSPKE)) {
        __asm__ volatile("rdpkru" : "=a"(previous) : "c"(0) : "rdx");
        __asm__ volatile("wrpkru" : : "a"(denied), "c"(0), "d"(0) : "memory");
    }
    return previous;
}

OPAQUE void wipe_vector_registers(void) {
#define EACH_OF(numbers, instruction) \
    __asm__ volatile(".irp n, " numbers "\n" instruction "\n.endr")
    if (CPU_FEATURE_ACTIVE(AVX512VL))
        EACH_OF("16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
                "vpxord %xmm\\n, %xmm\\n, %xmm\\n");
    if (CPU_FEATURE_ACTIVE(AVX))
        __asm__ volatile("vzeroall");
    else
        EACH_OF("0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "pxor %xmm\\n, %xmm\\n");
}

void call_on_stack(void (*run)(void *), void *argument, void *top) {
    __asm__ volatile("xchg %%rsp, %0; call *%1; mov %0, %%rsp"
                     : "+b"(top), "+S"(run), "+D"(argument)
                     :
                     : "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2",
                       "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                       "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
}
