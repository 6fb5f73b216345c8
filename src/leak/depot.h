/* Stores each distinct stack once. A stack is its innermost frame and the stack of that frame's
   caller, so stacks share their outer parts. It is looked up by a 64-bit hash of all its frames,
   which stands for it: among ten million stacks, two collide once in 300,000 runs. */
#ifndef CGC_LEAK_DEPOT_H
#define CGC_LEAK_DEPOT_H

#include "base/basics.h"
#include "base/snapshot_format.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Numbered in order of first appearance, from 1. The empty stack is 0, and so is its hash. */
typedef uint32_t stack_id;

/* A stack holds at least this many of its innermost frames, and reports show no more. */
enum { STACK_DEPTH = 256 };

enum {
    STACK_ID_BITS = 26,
    STACK_ID_MASK = (1 << STACK_ID_BITS) - 1,
    DEPOT_CHUNK_BITS = 14,
    DEPOT_CHUNK_STACKS = 1 << DEPOT_CHUNK_BITS,
};

struct __attribute__((packed, aligned(4))) stack {
    uint64_t hash;
    snapshot_place place;
    stack_id caller;
};

/* An entry is an id below a few bits of the hash, which spare most looks at the wrong stack. */
struct depot_index {
    size_t mask;
    _Atomic uint32_t entries[];
};

struct depot {
    struct depot_index *_Atomic index;
    struct stack **chunks;
    _Atomic stack_id last;
};

extern INTERNAL struct depot depot;

/* False without memory. Must succeed before anything below is used. */
bool depot_start(void);
/* The stack that is `caller` and one more frame; 0 without memory. Needs the stacks lock. */
stack_id depot_add(stack_id caller, snapshot_place place, uint64_t hash);
/* Writes the frames, innermost first, and returns their number. */
size_t stack_places(stack_id id, snapshot_place places[STACK_DEPTH]);

static inline uint64_t depot_hash_place(snapshot_place place) {
    uint64_t mixed = (place ^ place >> 31) * UINT64_C(0xd1342543de82ef95);
    mixed = (mixed ^ mixed >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed ^ mixed >> 32;
}

static inline uint64_t depot_hash_stack(uint64_t caller_hash, uint64_t place_hash) {
    uint64_t mixed = (caller_hash + place_hash) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed << 29 | mixed >> 35;
}

static inline uint32_t depot_tag(uint64_t hash) {
    return (uint32_t)(hash >> 32) & ~(uint32_t)STACK_ID_MASK;
}

static inline const struct stack *depot_stack(stack_id id) {
    return &depot.chunks[id >> DEPOT_CHUNK_BITS][id % DEPOT_CHUNK_STACKS];
}

/* Takes no lock, and so may miss a stack while the index grows; depot_add then finds it. */
static inline stack_id depot_find(uint64_t hash) {
    const struct depot_index *index = atomic_load_explicit(&depot.index, memory_order_acquire);
    size_t mask = index->mask;
    for (size_t i = hash;; i++) {
        uint32_t entry = atomic_load_explicit(&index->entries[i & mask], memory_order_acquire);
        stack_id id = entry ^ depot_tag(hash);
        if (!entry)
            return 0;
        if (id <= STACK_ID_MASK && depot_stack(id)->hash == hash)
            return id;
    }
}

#endif
