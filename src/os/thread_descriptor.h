/* What leak reports need to know about glibc's record of a thread. */
#ifndef CGC_OS_THREAD_DESCRIPTOR_H
#define CGC_OS_THREAD_DESCRIPTOR_H

#include "base/basics.h"

/* Measures the static thread-local storage. Takes the loader's lock. */
void thread_locals_measure(void);
/* Whether `address` is in the descriptor, which holds the thread's keys, or in the thread-local
   variables next to it. */
bool is_thread_local(uintptr_t descriptor, uintptr_t address);

/* The roots in a range that no running thread owns. If it starts with the descriptor of a
   thread that was joined or detached, the argument and result that remain there are not roots, nor
   are any finished thread's variables. */
struct range owned_words(uintptr_t start, uintptr_t end);

/* Where the main thread's frames end, and its arguments and environment begin. */
extern void *const start_of_arguments __asm__("__libc_stack_end");

#endif
