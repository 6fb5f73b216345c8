/* The compiler's unwinder, at the times when it can be used. */
#ifndef CGC_OS_COMPILER_UNWINDER_H
#define CGC_OS_COMPILER_UNWINDER_H

#include <unwind.h>

#include "base/lock.h"

/* A static program has its tables only between constructors and destructors, and the unwinder
   aborts without them. It sorts them on first use, calling malloc with a lock of its own held. */
static inline bool unwinder_has_tables(void) {
    locks_held++;
    bool found = _Unwind_FindEnclosingFunction((char *)unwinder_has_tables + 1) != NULL;
    locks_held--;
    return found;
}

#endif
