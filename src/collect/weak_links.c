/* What a cycle does to weak links. */
#include "collect/weak_links.h"

#include "collect/fate.h"

struct weak_links weak_links;

static bool is_in_collected_block(void **slot) {
    uintptr_t address = (uintptr_t)slot;
    return heap_contains(address) && kinds[page_of(address)->kind].pool == POOL_COLLECTED;
}

/* A slot in a collected block is left alone: the block's kind says whether it is scanned. */
void weak_links_hide(struct address_table *links) {
    FOR_EACH_ENTRY(link, links) {
        void **slot = link->key;
        if (!is_in_collected_block(slot) && *slot == link->value) {
            link->extra = *slot;
            *slot = NULL;
        }
    }
}

void weak_links_restore(struct address_table *links) {
    FOR_EACH_ENTRY(link, links) {
        if (link->extra) {
            *(void **)link->key = link->extra;
            link->extra = NULL;
        }
    }
}

void weak_links_clear_dead(struct address_table *links) {
    address_table_trim(links);
    FOR_EACH_ENTRY(link, links) {
        if (fate_of(link->value) == FATE_REACHED)
            continue;
        if (fate_of(link->key) != FATE_FREED)
            *(void **)link->key = NULL;
        address_table_remove(links, link);
    }
}

void weak_links_forget_orphans(struct address_table *links) {
    FOR_EACH_ENTRY(link, links) {
        if (fate_of(link->key) != FATE_REACHED)
            address_table_remove(links, link);
    }
}
