/* What a cycle does to weak links. */
#include "collect/weak_links.h"

#include "collect/cycle.h"
#include "collect/fate.h"
#include "collect/phases.h"
#include "os/pagemap.h"

struct weak_links short_links, long_links;

static bool is_in_collected_block(void **slot) {
    uintptr_t address = (uintptr_t)slot;
    return heap_contains(address) && kinds[page_of(address)->kind].pool == POOL_COLLECTED;
}

/* A link's flags. Taking it out of the table costs more than clearing it, and can wait. */
enum { CLEARED = 1 };

struct address_entry *weak_links_find(struct weak_links *links, void **slot) {
    struct address_entry *link = address_table_find(&links->table, slot);
    if (LIKELY(!link || link->flags != CLEARED))
        return link;
    address_table_remove(&links->table, link);
    return NULL;
}

bool weak_links_add(struct weak_links *links, void **slot, const void *target) {
    struct address_entry *link = address_table_add(&links->table, slot);
    if (link)
        link->value = (void *)target;
    links->has_root_slots |= !is_in_collected_block(slot);
    return link;
}

void weak_links_remove(struct weak_links *links, struct address_entry *link) {
    /* The slot is strong from now on, and an open cycle may have passed over it. */
    if (UNLIKELY(heap.cycle_is_open) && !is_in_collected_block(link->key))
        cycle_keep(link->value);
    address_table_remove(&links->table, link);
}

bool weak_links_have_root_slots(void) {
    return short_links.has_root_slots || long_links.has_root_slots;
}

static bool holds(const struct weak_links *links, const any_word *word) {
    const struct address_entry *link =
        address_table_find(&links->table, (void *)page_reader_origin((uintptr_t)word));
    return link && (uintptr_t)link->value == *word;
}

bool weak_links_hold(const any_word *word) {
    return holds(&short_links, word) || holds(&long_links, word);
}

static bool outlives_cycle(struct marker *marker, struct address_table *table,
                           struct address_entry *link) {
    (void)marker, (void)table;
    return link->flags != CLEARED && fate_of(link->value) == FATE_REACHED &&
           fate_of(link->key) == FATE_REACHED;
}

bool weak_links_settle_short(struct marker *marker) {
    return !cycle.seems_long || address_table_walk(&short_links.table, marker, outlives_cycle);
}

bool weak_links_settle_long(struct marker *marker) {
    return !cycle.seems_long || address_table_walk(&long_links.table, marker, outlives_cycle);
}

static bool clear_if_dead(struct marker *marker, struct address_table *table,
                          struct address_entry *link) {
    (void)marker, (void)table;
    if (link->flags == CLEARED)
        return false;
    enum fate holder = fate_of(link->key);
    if (fate_of(link->value) == FATE_REACHED)
        return holder == FATE_REACHED;
    if (holder != FATE_FREED)
        *(void **)link->key = NULL;
    link->value = NULL;
    link->flags = CLEARED;
    return false;
}

void weak_links_clear_dead(struct weak_links *links, struct marker *marker) {
    address_table_walk_now(&links->table, marker, clear_if_dead);
}

static bool forget_if_over(struct marker *marker, struct address_table *table,
                           struct address_entry *link) {
    (void)marker;
    if (link->flags == CLEARED || fate_of(link->key) != FATE_REACHED)
        address_table_remove(table, link);
    return true;
}

bool weak_links_forget_short(struct marker *marker) {
    return address_table_walk(&short_links.table, marker, forget_if_over);
}

bool weak_links_forget_long(struct marker *marker) {
    return address_table_walk(&long_links.table, marker, forget_if_over);
}
