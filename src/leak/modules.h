/* The executable and the libraries that stacks and roots refer to. A module keeps its number and
   its name after it is unloaded, and gets the same number if it is loaded again. */
#ifndef CGC_LEAK_MODULES_H
#define CGC_LEAK_MODULES_H

#include "base/snapshot_format.h"

#include <stdbool.h>
#include <stddef.h>

struct module {
    struct snapshot_module identity;
    const char *path;
};

/* All of these need the stacks lock. */

/* The place of `address`, or 0 if it lies in no module. */
snapshot_place modules_place_of(uintptr_t address);
/* Notes which modules have been unloaded since the last call, and calls `forget` for each. */
void modules_drop_unloaded(void (*forget)(uintptr_t start, uintptr_t end));
/* Modules are numbered from 1 to the count. */
uint32_t modules_count(void);
const struct module *modules_get(uint32_t id);

#endif
