/* Decides which finalizers may run. An unreachable block is ready if no other finalizable block
   holds it back, which is found by marking from the contents of those blocks. */
#include "collect/finalizers.h"

#include "collect/cycle.h"
#include "collect/fate.h"
#include "collect/phases.h"
#include "world/world.h"

struct finalizers finalizers;

enum { ORDER_COUNT = FINALIZE_UNREACHABLE + 1, TRACED_ALONE = 16 };
static size_t registered_with[ORDER_COUNT];

static struct selection {
    size_t traced, marked;
    bool takes_unreachable_sort;
} selection;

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

static bool keep_data(struct marker *marker, struct address_table *table,
                      struct address_entry *entry) {
    (void)table;
    keep_block(marker, entry->extra);
    return cycle.seems_long && fate_of(entry->key) == FATE_REACHED;
}

bool finalizers_settle(struct marker *marker) {
    return !cycle.seems_long || address_table_walk(&finalizers.registered, marker, keep_data);
}

void finalizers_mark_roots(struct marker *marker) {
    address_table_walk_now(&finalizers.registered, marker, keep_data);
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
static bool hold_back_contents(struct marker *marker, struct address_table *table,
                               struct address_entry *entry) {
    (void)table;
    struct block block;
    if (!heap_find_block((uintptr_t)entry->key, &block))
        return false;
    if (!block_is_unreached(&block) || entry->flags == FINALIZE_UNORDERED)
        return !block_is_unreached(&block);
    if (entry->flags == FINALIZE_IGNORE_SELF)
        mark_contents_but_self(marker, &block);
    else
        mark_contents(marker, &block);
    if (selection.traced++ < TRACED_ALONE && marker_drain(marker) && !block_is_unreached(&block))
        finalizers.self_blocked = ~block.start;
    if (selection.traced % 64 == 0)
        marker_drain_if_long(marker);
    return false;
}

bool finalizers_hold_back(struct marker *marker) {
    /* At once, so that no later slice has to copy a long queue. */
    if (cycle.seems_long)
        block_queue_reserve(&finalizers.ready, finalizers.registered.count);
    return registered_with[FINALIZE_UNORDERED] == finalizers.registered.count ||
           address_table_walk(&finalizers.registered, marker, hold_back_contents);
}

/* Without memory for the queue, the block stays registered. */
static bool make_ready(struct address_entry *entry) {
    struct block_call call = {(block_callback *)entry->value, entry->key, entry->extra};
    if (!block_queue_add(&finalizers.ready, call))
        return false;
    forget(entry);
    return true;
}

/* Nothing is marked until the walk is over, so that unordered blocks do not hold each other
   back. */
static bool select_if_unreached(struct marker *marker, struct address_table *table,
                                struct address_entry *entry) {
    (void)table;
    void *block = entry->key;
    if ((entry->flags == FINALIZE_UNREACHABLE) != selection.takes_unreachable_sort)
        return false;
    enum fate fate = fate_of(block);
    if (fate == FATE_FREED)
        forget(entry);
    if (fate != FATE_UNREACHED)
        return true;
    if (!make_ready(entry)) {
        keep_block(marker, block);
        return true;
    }
    finalizers.ready.held++;
    if (finalizers.on_ready) {
        world_lend_heap(true);
        finalizers.on_ready(block);
        world_lend_heap(false);
    }
    return true;
}

bool finalizers_select_ordinary(struct marker *marker) {
    selection.takes_unreachable_sort = false;
    return address_table_walk(&finalizers.registered, marker, select_if_unreached);
}

bool finalizers_select_unreachable(struct marker *marker) {
    selection.takes_unreachable_sort = true;
    return !registered_with[FINALIZE_UNREACHABLE] ||
           address_table_walk(&finalizers.registered, marker, select_if_unreached);
}

bool finalizers_mark_selected(struct marker *marker) {
    const struct block_queue *ready = &finalizers.ready;
    while (selection.marked < ready->held) {
        block_call_mark(&ready->calls[ready->end - ready->held + selection.marked], marker);
        if (++selection.marked % 1024 == 0 && marker_is_late(marker))
            return false;
    }
    return true;
}

void finalizers_release_selected(void) {
    STORE_RELAXED(finalizers.ready.held, 0);
    selection = (struct selection){0};
}

void finalizers_select_all(void) {
    /* Dead blocks come back to life here. */
    cycle_give_up();
    FOR_EACH_ENTRY(entry, &finalizers.registered) {
        void *block = entry->key;
        if (make_ready(entry) && finalizers.on_ready)
            finalizers.on_ready(block);
    }
}
