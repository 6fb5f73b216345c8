/* How much of the machine this process may use. */
#ifndef CGC_OS_PROCESSORS_H
#define CGC_OS_PROCESSORS_H

#include "base/basics.h"

/* The processors in its affinity mask, or fewer if its control group's quota pays for fewer. */
size_t usable_processors(void);

#endif
