/* Fills the table of call sites, one return address at a time as stacks show them. */
#include "leak/call_sites.h"

#include "collect/runtime.h"
#include "leak/depot.h"
#include "leak/modules.h"
#include "os/emulator.h"
#include "os/instructions.h"
#include "os/loaded_object.h"
#include "os/meta.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

enum { FIRST_CAPACITY = 1 << 10 };

/* Replaces the address of a site that has been unloaded. No code lies this high. */
static const uintptr_t UNLOADED = (uintptr_t)1 << 63;

struct call_sites call_sites;

static size_t used_entries;

static struct call_site_table *new_table(size_t capacity) {
    struct call_site_table *table = meta_alloc(sizeof *table + capacity * sizeof *table->entries);
    if (table)
        table->mask = capacity - 1;
    return table;
}

bool call_sites_start(void) {
    struct dl_find_object loader;
    if (_dl_find_object((void *)_r_debug.r_ldbase, &loader) == 0) {
        call_sites.loader_start = (uintptr_t)loader.dlfo_map_start;
        call_sites.loader_size = (uintptr_t)loader.dlfo_map_end - call_sites.loader_start;
    }
    call_sites.table = new_table(FIRST_CAPACITY);
    return call_sites.table != NULL;
}

/* The entry that holds `ip`, or else the first free one on the way. */
static struct call_site *entry_for(struct call_site_table *table, uintptr_t ip) {
    struct call_site *vacated = NULL;
    for (size_t i = call_site_home(ip);; i++) {
        struct call_site *site = &table->entries[i & table->mask];
        if (site->ip == ip)
            return site;
        if (!site->ip)
            return vacated ? vacated : site;
        if (site->ip == UNLOADED && !vacated)
            vacated = site;
    }
}

static const struct call_site *insert(struct call_site_table *table, uintptr_t ip,
                                      struct frame_rule rule, snapshot_place place) {
    struct call_site *site = entry_for(table, ip);
    used_entries += !site->ip;
    site->rule = rule;
    site->place = place;
    site->hash = depot_hash_place(place);
    atomic_store_explicit(&site->ip, ip, memory_order_release);
    return site;
}

static bool make_room(void) {
    const struct call_site_table *old = call_sites.table;
    if (used_entries < old->mask / 4)
        return true;
    struct call_site_table *table = new_table(2 * (old->mask + 1));
    if (!table)
        return false;
    used_entries = 0;
    for (const struct call_site *site = old->entries; site <= &old->entries[old->mask]; site++)
        if (site->ip && site->ip != UNLOADED)
            insert(table, site->ip, site->rule, site->place);
    call_sites.table = table;
    return true;
}

/* Linked statically, the library's frames cannot be told from the program's. */
static bool is_ours(uintptr_t ip) {
    return are_in_one_object(ip, (uintptr_t)is_ours) && !is_in_executable(ip);
}

const struct call_site *call_sites_learn(uintptr_t ip) {
    static const struct call_site last = {.rule.kind = RULE_LAST};
    static const struct call_site generated = {.rule.kind = RULE_GUESSED};
    static const struct call_site emulators_signal = {.rule.kind = RULE_SIGNAL};
    /* Generated code comes and goes unannounced, so nothing is remembered about it. */
    struct dl_find_object object;
    if (_dl_find_object((void *)ip, &object) != 0) {
        if (is_emulated() && returns_from_signal(ip))
            return &emulators_signal;
        return ip ? &generated : &last;
    }

    int saved_errno = errno;
    lock_acquire(&stacks_lock);
    const struct call_site *site = entry_for(call_sites.table, ip);
    if (site->ip != ip)
        site = make_room() ? insert(call_sites.table, ip, frame_rule_learn(ip),
                                    is_ours(ip) ? 0 : modules_place_of(ip))
                           : &last;
    lock_release(&stacks_lock);
    errno = saved_errno;
    return site;
}

static void forget_sites(uintptr_t start, uintptr_t end) {
    struct call_site_table *table = call_sites.table;
    for (struct call_site *site = table->entries; site <= &table->entries[table->mask]; site++)
        if (site->ip >= start && site->ip < end)
            site->ip = UNLOADED;
    call_sites.generation++;
}

void call_sites_drop_unloaded(void) {
    lock_acquire(&stacks_lock);
    modules_drop_unloaded(forget_sites);
    lock_release(&stacks_lock);
}
