/* What must be known under qemu-user, where /proc describes the emulator and not the program. */
#ifndef CGC_OS_EMULATOR_H
#define CGC_OS_EMULATOR_H

#include <sys/types.h>

#include "base/basics.h"

bool is_emulated(void);
/* Whether a thread is the one that the emulator keeps for itself. It takes no signal. */
bool is_emulators_thread(pid_t thread);
/* Whether the kernel's addresses and pages are the program's, so that /proc can find its data. */
bool emulator_shares_addresses(void);

#endif
