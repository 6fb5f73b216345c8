/* What a cycle does to weak links. */
#include "collect/weak_links.h"

#include "collect/cycle.h"
#include "collect/fate.h"
#include "os/pagemap.h"

struct weak_links short_links, long_links;

static bool is_in_collected_block(void **slot) {
    uintptr_t address = (uintptr_t)slot;
    return heap_contains(address) && kinds[page_of(address)->kind].pool == POOL_COLLECTED;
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

static bool is_settled(struct marker *marker, const struct address_entry *link) {
    (void)marker;
    return fate_of(link->value) == FATE_REACHED && fate_of(link->key) == FATE_REACHED;
}

bool weak_links_settle(struct marker *marker) {
    return address_table_settle(&short_links.table, marker, is_settled) &&
           address_table_settle(&long_links.table, marker, is_settled);
}

void weak_links_clear_dead(struct weak_links *links) {
    address_table_trim(&links->table);
    links->has_orphans = false;
    FOR_EACH_UNSETTLED(link, &links->table) {
        enum fate holder = fate_of(link->key);
        if (fate_of(link->value) == FATE_REACHED) {
            links->has_orphans |= holder != FATE_REACHED;
            continue;
        }
        if (holder != FATE_FREED)
            *(void **)link->key = NULL;
        address_table_remove(&links->table, link);
    }
}

void weak_links_forget_orphans(struct weak_links *links) {
    if (!links->has_orphans)
        return;
    FOR_EACH_UNSETTLED(link, &links->table) {
        if (fate_of(link->key) != FATE_REACHED)
            address_table_remove(&links->table, link);
    }
}
