/* Signal contexts, stack switching and glibc's private words on AArch64. */
#include "os/machine.h"

#include <setjmp.h>
#include <sys/auxv.h>

/* The records that follow the general registers end with an empty one, and old data lies beyond.
   Those that do not fit, such as long SVE vectors, run on past the end of the context. */
static uintptr_t end_of_records(const mcontext_t *machine) {
    const unsigned char *at = machine->__reserved;
    for (const struct _aarch64_ctx *record; (record = (const void *)at)->size; at += record->size) {
        const struct extra_context *extra = (const void *)record;
        if (record->magic == EXTRA_MAGIC)
            return extra->datap + extra->size;
    }
    return (uintptr_t)at;
}

void machine_registers(const mcontext_t *machine, struct range registers[2]) {
    registers[0] = range_of(machine->regs, sizeof machine->regs + sizeof machine->sp);
    registers[1] = (struct range){(uintptr_t)machine->__reserved, end_of_records(machine)};
}

uintptr_t coroutine_return_address(const mcontext_t *machine) {
    return machine_link(machine);
}

/* There is no header, so this thread's descriptor shows where to look. */
bool starts_descriptor(const any_word *words) {
    static size_t known;
    size_t index = LOAD_RELAXED(known);
    const any_word *own = (const any_word *)pthread_self();
    for (size_t i = 0; !index && i < descriptor_size() / sizeof *own; i++)
        if (starts_key_tables(&own[i]))
            STORE_RELAXED(known, index = i);
    return index && starts_key_tables(&words[index]);
}

uintptr_t scrambling_key(void) {
    enum { SAVED_STACK_POINTER = 13 };
    jmp_buf saved;
    uintptr_t stack_pointer;
    _setjmp(saved);
    __asm__ volatile("mov %0, sp" : "=r"(stack_pointer) : : "memory");
    return ((const any_word *)saved)[SAVED_STACK_POINTER] ^ stack_pointer;
}

OPAQUE void wipe_vector_registers(void) {
    __asm__ volatile(".irp n, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                     "movi v\\n\\().2d, #0\n.endr");
}

/* Permission overlays came with ARMv8.9. The register is POR_EL0, with four bits of rights for each
   of eight keys. */
uint32_t protection_keys_exchange(uint32_t denied) {
    const uint64_t has_overlays = (uint64_t)1 << 63, all_rights = 0x77777777;
    uint64_t rights = all_rights;
    if (getauxval(AT_HWCAP2) & has_overlays)
        __asm__ volatile("mrs %0, s3_3_c10_c2_4; msr s3_3_c10_c2_4, %1; isb"
                         : "=&r"(rights)
                         : "r"(all_rights & ~(uint64_t)denied)
                         : "memory");
    return (uint32_t)(all_rights & ~rights);
}

/* The hint is a landing pad for indirect branches. */
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl call_on_stack\n"
        ".hidden call_on_stack\n"
        ".type call_on_stack, %function\n"
        "call_on_stack:\n"
        ".cfi_startproc\n"
        "    hint #34\n"
        "    stp x29, x30, [sp, #-16]!\n"
        "    mov x29, sp\n"
        ".cfi_def_cfa x29, 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "    mov sp, x2\n"
        "    mov x2, x0\n"
        "    mov x0, x1\n"
        "    blr x2\n"
        "    mov sp, x29\n"
        "    ldp x29, x30, [sp], #16\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection\n");
