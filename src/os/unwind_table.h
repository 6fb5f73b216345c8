/* Reads the unwind tables of loaded objects while threads are stopped. The unwinding libraries
   cannot: they may lock or allocate, and they abort or fault on what they do not expect. */
#ifndef CGC_OS_UNWIND_TABLE_H
#define CGC_OS_UNWIND_TABLE_H

#include "os/maps.h"

/* Offsets count from the caller's sp. */
enum { SLOT_UNCHANGED = 1, SLOT_UNDEFINED = 2, SLOT_UNKNOWN = 3 };

/* How a frame leads to its caller's. */
struct unwind_row {
    int32_t base;   /* the register that the caller's sp is found from, or -1 */
    int32_t offset; /* and what is added to it */
    int32_t fp_slot, return_slot;
};

struct unwind_entry {
    struct range function; /* empty if there is no entry */
    const uint8_t *record;
};

/* The entry for the function that holds `address`. `maps` may be NULL if that is in use. */
struct unwind_entry unwind_entry_find(const struct maps *maps, uintptr_t address);
/* The row in force at `address`, which is in the entry's function. */
struct unwind_row unwind_row_at(const struct unwind_entry *entry, uintptr_t address);

#endif
