/* What a cycle does to weak links. */
#include "collect/weak_links.h"

#include "collect/fate.h"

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

/* A slot in a collected block is left alone: the block's kind says whether it is scanned. */
void weak_links_hide(struct weak_links *links) {
    if (!links->has_root_slots)
        return;
    FOR_EACH_ENTRY(link, &links->table) {
        void **slot = link->key;
        if (!is_in_collected_block(slot) && fate_of(slot) != FATE_FREED && *slot == link->value) {
            link->extra = *slot;
            *slot = NULL;
        }
    }
}

void weak_links_restore(struct weak_links *links) {
    if (!links->has_root_slots)
        return;
    FOR_EACH_ENTRY(link, &links->table) {
        if (link->extra) {
            *(void **)link->key = link->extra;
            link->extra = NULL;
        }
    }
}

void weak_links_clear_dead(struct weak_links *links) {
    address_table_trim(&links->table);
    links->has_orphans = false;
    FOR_EACH_ENTRY(link, &links->table) {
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
    FOR_EACH_ENTRY(link, &links->table) {
        if (fate_of(link->key) != FATE_REACHED)
            address_table_remove(&links->table, link);
    }
}
