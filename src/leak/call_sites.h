/* What is known about each return address: its place, and the rule that leads to its caller. */
#ifndef CGC_LEAK_CALL_SITES_H
#define CGC_LEAK_CALL_SITES_H

#include "base/basics.h"
#include "base/snapshot_format.h"
#include "os/frame_rule.h"

#include <stdatomic.h>

struct call_site {
    _Alignas(32) _Atomic uintptr_t ip; /* 0 in an empty entry */
    struct frame_rule rule;
    snapshot_place place; /* 0 for a frame that stacks leave out */
    uint64_t hash;        /* of the place */
};

/* Read without a lock. A table that has been outgrown stays valid for those still reading it. */
struct call_site_table {
    size_t mask;
    struct call_site entries[];
};

struct call_sites {
    struct call_site_table *_Atomic table;
    /* Goes up when code is unloaded: what a thread remembers of its stack is void then. */
    _Atomic unsigned generation;
    uintptr_t loader_start, loader_size;
};

extern INTERNAL struct call_sites call_sites;

/* False without memory. Must succeed before anything below is used. */
bool call_sites_start(void);
const struct call_site *call_sites_learn(uintptr_t ip);
/* Forgets the sites in modules that are gone. Needed before other code takes their place. */
void call_sites_drop_unloaded(void);

static inline bool call_site_is_in_loader(uintptr_t ip) {
    return ip - call_sites.loader_start < call_sites.loader_size;
}

static inline size_t call_site_home(uintptr_t ip) {
    return ip ^ ip >> 9;
}

static inline const struct call_site *call_site_at(uintptr_t ip) {
    const struct call_site_table *table =
        atomic_load_explicit(&call_sites.table, memory_order_acquire);
    for (size_t i = call_site_home(ip);; i++) {
        const struct call_site *site = &table->entries[i & table->mask];
        uintptr_t held = atomic_load_explicit(&site->ip, memory_order_acquire);
        if (!held)
            return call_sites_learn(ip);
        if (LIKELY(held == ip))
            return site;
    }
}

#endif
