/* What differs between processors. Each has a folder with the same headers, and with its own part
   of frame_rule.h, interrupted.h and this file. */
#ifndef CGC_OS_MACHINE_H
#define CGC_OS_MACHINE_H

#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#include "base/basics.h"

#ifdef __x86_64__
#include "os/x86_64/machine.h"
#else
#include "os/aarch64/machine.h"
#endif

/* The word that leads to the thread-local variables of libraries that came from dlopen. */
static inline uintptr_t thread_vector_slot(uintptr_t descriptor) {
    uintptr_t to_thread_pointer = (uintptr_t)__builtin_thread_pointer() - (uintptr_t)pthread_self();
    return descriptor + to_thread_pointer + VECTOR_WORD * sizeof(uintptr_t);
}

enum { KEY_TABLE_BYTES = 512 };

/* In a descriptor, the list of tables of keys comes right after the first table, and starts by
   pointing to it. */
static inline bool starts_key_tables(const any_word *word) {
    return *word == (uintptr_t)word - KEY_TABLE_BYTES;
}

/* The general registers in a signal's context, and the others. */
void machine_registers(const mcontext_t *machine, struct range registers[2]);
/* Where the function of a coroutine that makecontext has just made will return to. */
uintptr_t coroutine_return_address(const mcontext_t *machine);
/* Whether the words are the start of glibc's record of a thread, running or finished. */
bool starts_descriptor(const any_word *words);
/* The secret with which setjmp scrambles some registers. */
uintptr_t scrambling_key(void);
/* Sets which memory protection keys deny this thread access, 0 for none, and returns the last. */
uint32_t protection_keys_exchange(uint32_t denied);
/* Zeroes the vector registers that a call may change. */
void wipe_vector_registers(void);
void call_on_stack(void (*run)(void *argument), void *argument, void *top);

#endif
