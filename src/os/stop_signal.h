/* The signal that stops threads. It is the one that glibc keeps for changing user ids in every
   thread, so a program can neither block it nor take it over, and glibc's own uses are passed
   on. */
#ifndef CGC_OS_STOP_SIGNAL_H
#define CGC_OS_STOP_SIGNAL_H

#include <signal.h>

#include "base/basics.h"

enum { STOP_SIGNAL = 33 };
#define STOP_SIGNAL_BIT ((uint64_t)1 << (STOP_SIGNAL - 1))

/* What the rt_sigaction system call takes. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Runs in the handler, with every signal blocked. True if the signal was the receiver's. */
typedef bool stop_signal_receiver(const siginfo_t *info, void *context);

/* Installs the handler, or puts it back if glibc has replaced it. */
bool stop_signal_claim(stop_signal_receiver *receiver);
/* 0, or the error: ESRCH if the thread has gone. */
int stop_signal_send(pid_t thread, uintptr_t value);

/* Blocks every signal, glibc's too, and returns the mask to restore; or if the kernel refuses,
   one that no thread can have. */
#define SIGNALS_NOT_BLOCKED UINT64_MAX
uint64_t signals_block_all(void);
void signals_restore(uint64_t mask);

#endif
