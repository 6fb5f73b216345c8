/* A shelved block stays allocated, with a flag in its span. Nothing is written into it. */
#include "alloc/shelves.h"

#include <string.h>

#include "heap/large.h"

_Static_assert(SHELF_COUNT *HEAP_PAGE_SIZE <= PADDED_SIZE, "no shelved block is padded");

static void *take_from(struct shelves *shelves, size_t pages) {
    size_t count = --shelves->counts[pages];
    void *block = shelves->blocks[pages][count];
    shelves->stocked ^= (uint32_t)(count == 0) << pages;
    shelves->bytes -= pages << HEAP_PAGE_SHIFT;
    HOLD_POINTER(block);
    shelves->blocks[pages][count] = NULL;
    span_at((uintptr_t)block)->shelved = false;
    return block;
}

void *shelves_take(struct shelves *shelves, struct allowance *allowance, size_t size) {
    size_t pages = whole_pages(size);
    if (pages >= SHELF_COUNT)
        return NULL;
    uint32_t fitting = (uint32_t)(low_bits(1 + (pages + 1) / 4) << pages);
    if (shelves->stocked & fitting)
        return take_from(shelves, lowest_bit(shelves->stocked & fitting));
    size_t bytes = pages << HEAP_PAGE_SHIFT;
    if (shelves->turned_away & fitting && allowance_draw(allowance, bytes))
        shelves->room += bytes;
    shelves->wanted |= shelves->turned_away & fitting;
    shelves->turned_away &= ~fitting;
    return NULL;
}

/* The shelves take turns, so that sizes that are no longer wanted do not stay. */
static void clear_one(struct shelves *shelves) {
    uint32_t later = shelves->stocked & ~(uint32_t)low_bits(shelves->last_cleared + 1);
    unsigned pages = shelves->last_cleared = lowest_bit(later ? later : shelves->stocked);
    shelves->turned_away |= 1U << pages;
    void *block = take_from(shelves, pages);
    large_free(span_at((uintptr_t)block), block);
}

bool shelves_put(struct shelves *shelves, struct span *span, void *block) {
    size_t pages = span->pages;
    if (pages >= SHELF_COUNT || shelves->counts[pages] == SHELF_LENGTH)
        return false;
    if (span->slot_size > shelves->room || !(shelves->wanted >> pages & 1)) {
        shelves->turned_away |= 1U << pages;
        return false;
    }
    while (shelves->bytes + span->slot_size > shelves->room)
        clear_one(shelves);
    shelves->bytes += span->slot_size;
    shelves->stocked |= 1U << pages;
    span->shelved = true;
    shelves->blocks[pages][shelves->counts[pages]++] = block;
    HOLD_POINTER(block);
    return true;
}

/* After a fork, the counts of another thread may be part-way through a change. */
void shelves_flush(struct shelves *shelves, struct allowance *allowance) {
    size_t room = shelves->room;
    if (!room)
        return;
    for (size_t pages = 0; pages < SHELF_COUNT; pages++) {
        for (size_t i = 0; i < SHELF_LENGTH; i++) {
            void *block = shelves->blocks[pages][i];
            HOLD_POINTER(block);
            shelves->blocks[pages][i] = NULL;
            if (block)
                large_free(span_at((uintptr_t)block), block);
        }
    }
    memset(shelves, 0, offsetof(struct shelves, blocks));
    allowance_repay(allowance, room);
}
