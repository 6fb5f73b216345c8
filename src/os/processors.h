/* How much of the machine this process may use. */
#ifndef CGC_OS_PROCESSORS_H
#define CGC_OS_PROCESSORS_H

#include <sys/types.h>

#include "base/basics.h"

/* The processors in its affinity mask, or fewer if its control group's quota pays for fewer. */
size_t usable_processors(void);

/* Keeps the threads off the caller's processor. A virtual machine's scheduler takes an idle
   processor for a busy one, and would wake them beside their waker. Ids of 0 are skipped. */
void steer_away(const pid_t *threads, size_t count);

#endif
