/* A thread's store of free malloc blocks that are too large for a size class. It stays empty until
   the thread asks again for a size that it has just freed. A shelved block stays allocated, with a
   flag in its span; nothing is written into it. */
#ifndef CGC_ALLOC_SHELVES_H
#define CGC_ALLOC_SHELVES_H

#include "alloc/allowance.h"
#include "heap/large.h"

/* A shelf holds blocks of as many pages as its number. */
enum { SHELF_COUNT = 256, SHELF_WORDS = SHELF_COUNT / 64 };

struct shelves {
    size_t bytes, room;
    uint64_t stocked[SHELF_WORDS];     /* a bit for each shelf that has a block */
    uint64_t turned_away[SHELF_WORDS]; /* and for each that has lost one for want of room */
    uint64_t wanted[SHELF_WORDS];      /* and for each that was asked for one after that */
    size_t last_cleared;
    /* Lists of spans, by page number. Wherever the thread is stopped, they are whole. */
    uint32_t first[SHELF_COUNT];
};

/* The end of the shelves whose blocks are not too large for a request. */
static inline size_t end_of_fitting(size_t pages) {
    return min_size(pages + 1 + (pages + 1) / 4, SHELF_COUNT);
}

/* The shelf has a block. */
static ALWAYS_INLINE void *shelf_pop(struct shelves *shelves, size_t pages) {
    struct span *span = &heap.spans[shelves->first[pages]];
    void *block = (void *)page_start(shelves->first[pages]);
    HOLD_POINTER(block);
    shelves->first[pages] = span->next;
    shelves->stocked[pages / 64] ^= (uint64_t)!span->next << pages % 64;
    shelves->bytes -= pages << HEAP_PAGE_SHIFT;
    HOLD_POINTER(block);
    span->shelved = false;
    return block;
}

/* A block of at least `size` bytes and not many more, or NULL. */
static ALWAYS_INLINE void *shelves_take(struct shelves *shelves, size_t size) {
    if (size > shelves->bytes)
        return NULL;
    size_t pages = large_pages(KIND_MALLOC, size), end = end_of_fitting(pages);
    size_t found = bitmap_find(shelves->stocked, pages, end, true);
    if (found >= end)
        return NULL;
    heap.spans[shelves->first[found]].padded = large_is_padded(KIND_MALLOC, size);
    return shelf_pop(shelves, found);
}

/* After shelves_take found nothing: makes room, if a block that would have done was turned away. */
void shelves_note_miss(struct shelves *shelves, struct allowance *allowance, size_t size);
/* False if the block must go back to the heap. */
bool shelves_put(struct shelves *shelves, struct span *span, void *block);
void shelves_flush(struct shelves *shelves, struct allowance *allowance);

#endif
