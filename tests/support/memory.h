/* Control over what a conservative collector can see, and measures of the process's memory. */
#ifndef SUPPORT_MEMORY_H
#define SUPPORT_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* For a function whose frame, and the pointers in it, must be dead once it has returned. */
#define NOINLINE __attribute__((noinline))

/* An address in a form that keeps no block alive. */
typedef uintptr_t hidden_pointer;
hidden_pointer hide(const void *pointer);
void *reveal(hidden_pointer hidden);

/* Overwrites the dead frames below the caller, and the scratch registers. */
void scrub_stack(void);

/* Makes the compiler keep `pointer` up to this point, and assume that its block is used. */
static inline void keep_alive(const void *pointer) {
    __asm__ volatile("" : : "r"(pointer) : "memory");
}

bool is_filled(const void *block, int byte, size_t size);

size_t resident_bytes(void);
size_t peak_resident_bytes(void);
size_t mapped_bytes(void);

#ifdef __cplusplus
}
#endif

#endif
