/* The entry points for toggle references, and their part in a cycle. */
#include "api/boehm/toggle_refs.h"

#include "api/boehm/layer.h"
#include "collect/fate.h"
#include "collect/gc_cycle.h"

struct address_table toggle_refs;
static GC_toggleref_func toggle_callback;

ACCESSORS(GC_toggleref_func, toggleref_func, toggle_callback)

EXPORT int GC_toggleref_add(void *block, int strong) {
    if (!toggle_callback)
        return GC_SUCCESS;
    lock_acquire(&cycle_lock);
    gc_client.reaches_dead_blocks = true;
    struct address_entry *entry = address_table_find(&toggle_refs, block);
    if (entry || (entry = address_table_add(&toggle_refs, block)))
        entry->flags = strong ? GC_TOGGLE_REF_STRONG : GC_TOGGLE_REF_WEAK;
    lock_release(&cycle_lock);
    return entry ? GC_SUCCESS : GC_NO_MEMORY;
}

void toggle_refs_start_cycle(void) {
    FOR_EACH_ENTRY(entry, &toggle_refs) {
        if (toggle_callback && (entry->flags = toggle_callback(entry->key)) == GC_TOGGLE_REF_DROP)
            address_table_remove(&toggle_refs, entry);
    }
}

void toggle_refs_mark_strong(struct marker *marker) {
    FOR_EACH_ENTRY(entry, &toggle_refs) {
        if (entry->flags == GC_TOGGLE_REF_STRONG)
            keep_block(marker, entry->key);
    }
}

void toggle_refs_forget_dead(void) {
    FOR_EACH_ENTRY(entry, &toggle_refs) {
        if (fate_of(entry->key) != FATE_REACHED)
            address_table_remove(&toggle_refs, entry);
    }
}
