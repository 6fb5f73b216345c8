/* A thread's store of free malloc blocks that are too large for a size class. It stays empty until
   the thread asks again for a size that it has just freed. */
#ifndef CGC_ALLOC_SHELVES_H
#define CGC_ALLOC_SHELVES_H

#include "alloc/allowance.h"
#include "heap/heap.h"

/* A shelf holds blocks of as many pages as its number. */
enum { SHELF_COUNT = 32, SHELF_LENGTH = 16 };

struct shelves {
    uint32_t stocked;     /* a bit for each shelf that has a block */
    uint32_t turned_away; /* and for each that has lost one for want of room */
    uint32_t wanted;      /* and for each that was asked for one after that */
    unsigned last_cleared;
    size_t bytes, room;
    uint8_t counts[SHELF_COUNT];
    /* Wherever the thread is stopped, those that are not NULL are the free blocks. */
    void *blocks[SHELF_COUNT][SHELF_LENGTH];
};

/* A block of at least `size` bytes and not many more, or NULL. */
void *shelves_take(struct shelves *shelves, struct allowance *allowance, size_t size);
/* False if the block must go back to the heap. */
bool shelves_put(struct shelves *shelves, struct span *span, void *block);
void shelves_flush(struct shelves *shelves, struct allowance *allowance);

#endif
