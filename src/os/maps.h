/* The process's mappings. */
#ifndef CGC_OS_MAPS_H
#define CGC_OS_MAPS_H

#include "os/meta.h"

struct mapping {
    uintptr_t start, end;
    const char *name; /* a path, a label such as "[stack]", or "" */
    uint64_t device, inode;
    bool readable, writable, executable, shared, has_file;
};

/* Zero is an empty list. Reading again reuses the memory. */
struct maps {
    struct meta_array text, list;
};

bool maps_read(struct maps *maps);
/* The same, and quicker if nothing has changed; a file may then keep a name that it has lost. */
bool maps_refresh(struct maps *maps);
/* NULL if nothing is mapped there. */
const struct mapping *maps_find(const struct maps *maps, uintptr_t address);

bool is_main_stack(const struct mapping *mapping);
/* Whether a shared mapping is backed by memory and swap, not by a disk or a device. */
bool is_shared_memory(const struct mapping *mapping);

static inline const struct mapping *maps_first(const struct maps *maps) {
    return maps->list.items;
}

#define FOR_EACH_MAPPING(mapping, maps)                      \
    for (const struct mapping *(mapping) = maps_first(maps); \
         (mapping) < maps_first(maps) + (maps)->list.count; (mapping)++)

#endif
