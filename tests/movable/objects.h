/* Movable objects for tests, and the question that most ask of one: did it move? */
#ifndef MOVABLE_OBJECTS_H
#define MOVABLE_OBJECTS_H

#include "core/blocks.h"

/* Every cycle that a test asks for moves all that it can, and no other cycle runs. */
#define MOVING_SETTINGS "CGC_STRESS=1G GC_INITIAL_HEAP_SIZE=1G"
#define MOVING_TEST(name) TEST_WITH(name, MOVING_SETTINGS)

struct item {
    struct item *next;
    uintptr_t number;
    uintptr_t undeclared[4];
};

const cgc_layout *item_layout(void);
/* A layout of one pointer slot, and of an array of those. */
const cgc_layout *slot_layout(void);
const cgc_layout *vector_layout(void);

struct item *new_item(uintptr_t number, struct item *next);
/* Stores a new item's address, plus `offset`, in `slot` and nowhere else. No other object is its
   neighbour, since a pointer to the next would pin it too. */
hidden_pointer new_item_in(void *slot, size_t offset, uintptr_t number);
/* Where the slot's item is now. Checks that the slot has its offset, and the item its number. */
hidden_pointer item_in(const void *slot, size_t offset, uintptr_t number);

/* Collects, and checks that the cycle reclaimed a block and moved an object. */
void collect_and_move_from_here(void);
#define collect_and_move() (scrub_stack(), collect_and_move_from_here())

#endif
