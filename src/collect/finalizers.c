/* Decides which finalizers may run. An unreachable block is ready if no other finalizable block
   holds it back, which is found by marking from the contents of those blocks. */
#include "collect/finalizers.h"

#include "collect/fate.h"

struct finalizers finalizers;

enum { ORDER_COUNT = FINALIZE_UNREACHABLE + 1, TRACED_ALONE = 16 };
static size_t registered_with[ORDER_COUNT];

static void forget(struct address_entry *entry) {
    registered_with[entry->flags]--;
    address_table_remove(&finalizers.registered, entry);
}

bool finalizers_exchange(void *block, enum finalizer_order order, struct finalizer *finalizer) {
    struct finalizer old = {0};
    struct address_entry *entry = address_table_find(&finalizers.registered, block);
    if (entry) {
        old = (struct finalizer){(block_callback *)entry->value, entry->extra};
        forget(entry);
    }
    if (finalizer->function) {
        entry = address_table_add(&finalizers.registered, block);
        if (!entry)
            return false;
        entry->value = (void *)finalizer->function;
        entry->extra = finalizer->data;
        entry->flags = order;
        registered_with[order]++;
    }
    *finalizer = old;
    return true;
}

static bool is_settled(struct marker *marker, const struct address_entry *entry) {
    keep_block(marker, entry->extra);
    return fate_of(entry->key) == FATE_REACHED;
}

bool finalizers_settle(struct marker *marker) {
    return address_table_settle(&finalizers.registered, marker, is_settled);
}

void finalizers_mark_roots(struct marker *marker) {
    FOR_EACH_UNSETTLED(entry, &finalizers.registered) keep_block(marker, entry->extra);
    block_queue_mark(&finalizers.ready, marker, 0);
}

/* Every word is taken for a possible pointer, whatever the block's layout. */
static void mark_contents_but_self(struct marker *marker, const struct block *block) {
    const any_word *words = (const any_word *)block->start;
    for (size_t i = 0; kinds[block->span->kind].has_pointers && i < block->size / sizeof *words;
         i++)
        if (words[i] - block->start >= block->size)
            mark_word(marker, words[i]);
}

/* Tracing from one block at a time shows whether it leads back to itself. That is slow and serves
   only a warning, so it is done for the first few. */
static void hold_back_contents(struct marker *marker) {
    size_t traced = 0;
    FOR_EACH_UNSETTLED(entry, &finalizers.registered) {
        struct block block;
        if (entry->flags == FINALIZE_UNORDERED || !heap_find_block((uintptr_t)entry->key, &block) ||
            !block_is_unreached(&block))
            continue;
        if (entry->flags == FINALIZE_IGNORE_SELF)
            mark_contents_but_self(marker, &block);
        else
            mark_contents(marker, &block);
        if (traced++ < TRACED_ALONE) {
            marker_drain(marker);
            finalizers.in_cycle = block_is_unreached(&block) ? finalizers.in_cycle : ~block.start;
        }
        marker_drain_if_long(marker);
    }
    marker_drain(marker);
}

/* Without memory for the queue, the block stays registered. */
static bool make_ready(struct address_entry *entry) {
    struct block_call call = {(block_callback *)entry->value, entry->key, entry->extra};
    if (!block_queue_add(&finalizers.ready, call))
        return false;
    forget(entry);
    if (finalizers.on_ready)
        finalizers.on_ready(call.block);
    return true;
}

/* Nothing is marked until the walk is over, so that unordered blocks do not hold each other back.
 */
static void select_unreached(struct marker *marker, bool unreachable_sort) {
    size_t waiting = block_queue_length(&finalizers.ready);
    FOR_EACH_UNSETTLED(entry, &finalizers.registered) {
        if ((entry->flags == FINALIZE_UNREACHABLE) != unreachable_sort)
            continue;
        enum fate fate = fate_of(entry->key);
        if (fate == FATE_FREED)
            forget(entry);
        else if (fate == FATE_UNREACHED && !make_ready(entry))
            keep_block(marker, entry->key);
    }
    block_queue_mark(&finalizers.ready, marker, waiting);
    marker_drain(marker);
}

void finalizers_select(struct marker *marker) {
    address_table_trim(&finalizers.registered);
    finalizers.in_cycle = 0;
    if (registered_with[FINALIZE_UNORDERED] < finalizers.registered.count)
        hold_back_contents(marker);
    select_unreached(marker, false);
    if (registered_with[FINALIZE_UNREACHABLE])
        select_unreached(marker, true);
}

void finalizers_select_all(void) {
    FOR_EACH_ENTRY(entry, &finalizers.registered) make_ready(entry);
}
