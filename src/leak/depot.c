/* Adds stacks to the depot. Nothing in it ever moves or is freed, so readers need no lock. */
#include "leak/depot.h"

#include "os/meta.h"
#include "os/zone.h"

enum { FIRST_CAPACITY = 1 << 12 };

struct depot depot;

static struct depot_index *new_index(size_t capacity) {
    struct depot_index *index = meta_alloc(sizeof *index + capacity * sizeof *index->entries);
    if (index)
        index->mask = capacity - 1;
    return index;
}

static bool add_chunk(size_t number) {
    depot.chunks[number] = meta_alloc(DEPOT_CHUNK_STACKS * sizeof(struct stack));
    return depot.chunks[number] != NULL;
}

bool depot_start(void) {
    depot.chunks = meta_alloc(sizeof(struct stack *) << (STACK_ID_BITS - DEPOT_CHUNK_BITS));
    depot.index = new_index(FIRST_CAPACITY);
    return depot.chunks && depot.index && add_chunk(0);
}

static void enter(struct depot_index *index, stack_id id) {
    uint64_t hash = depot_stack(id)->hash;
    size_t i = hash;
    while (atomic_load_explicit(&index->entries[i & index->mask], memory_order_relaxed))
        i++;
    atomic_store_explicit(&index->entries[i & index->mask], id | depot_tag(hash),
                          memory_order_release);
}

static bool grow_index(void) {
    struct depot_index *old = depot.index;
    struct depot_index *index = new_index(2 * (old->mask + 1));
    if (!index)
        return false;
    for (stack_id id = 1; id <= depot.last; id++)
        enter(index, id);
    depot.index = index;
    /* A late reader finds the old index empty, and asks again under the lock. */
    memory_discard_within(range_of((void *)old->entries, old->mask * sizeof *old->entries));
    return true;
}

stack_id depot_add(stack_id caller, snapshot_place place, uint64_t hash) {
    stack_id id = depot_find(hash);
    if (id)
        return id;
    id = depot.last + 1;
    size_t chunk = id >> DEPOT_CHUNK_BITS;
    if (id > STACK_ID_MASK || (!depot.chunks[chunk] && !add_chunk(chunk)) ||
        (id > depot.index->mask / 3 * 2 && !grow_index()))
        return 0;
    depot.chunks[chunk][id % DEPOT_CHUNK_STACKS] = (struct stack){hash, place, caller};
    atomic_store_explicit(&depot.last, id, memory_order_release);
    enter(depot.index, id);
    return id;
}

size_t stack_places(stack_id id, snapshot_place places[STACK_DEPTH]) {
    size_t depth = 0;
    for (; id && depth < STACK_DEPTH; id = depot_stack(id)->caller)
        places[depth++] = depot_stack(id)->place;
    return depth;
}
