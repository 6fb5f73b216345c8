/* Decides what the shelves keep. */
#include "alloc/shelves.h"

#include <string.h>

void shelves_note_miss(struct shelves *shelves, struct allowance *allowance, size_t size) {
    size_t pages = large_pages(KIND_MALLOC, size), end = end_of_fitting(pages);
    size_t shelf = bitmap_find(shelves->turned_away, pages, end, true);
    if (shelf < end && allowance_draw(allowance, pages << HEAP_PAGE_SHIFT))
        shelves->room += pages << HEAP_PAGE_SHIFT;
    for (; shelf < end; shelf = bitmap_find(shelves->turned_away, shelf, end, true)) {
        bitmap_set(shelves->wanted, shelf);
        bitmap_clear(shelves->turned_away, shelf);
    }
}

static void free_first(struct shelves *shelves, size_t pages) {
    void *block = shelf_pop(shelves, pages);
    large_free(span_at((uintptr_t)block), block);
}

/* The shelves take turns, so that sizes that are no longer wanted do not stay. */
static NEVER_INLINE void make_room(struct shelves *shelves, size_t bytes) {
    while (shelves->bytes + bytes > shelves->room) {
        size_t pages = bitmap_find(shelves->stocked, shelves->last_cleared + 1, SHELF_COUNT, true);
        shelves->last_cleared = pages % SHELF_COUNT;
        if (pages < SHELF_COUNT) {
            bitmap_set(shelves->turned_away, pages);
            free_first(shelves, pages);
        }
    }
}

bool shelves_put(struct shelves *shelves, struct span *span, void *block) {
    size_t pages = span->pages, size = span->slot_size;
    if (pages >= SHELF_COUNT)
        return false;
    if (UNLIKELY(size > shelves->room || !bitmap_test(shelves->wanted, pages))) {
        bitmap_set(shelves->turned_away, pages);
        return false;
    }
    if (UNLIKELY(shelves->bytes + size > shelves->room))
        make_room(shelves, size);
    shelves->bytes += size;
    bitmap_set(shelves->stocked, pages);
    span->shelved = true;
    span->next = shelves->first[pages];
    STORE_RELEASE(shelves->first[pages], (uint32_t)span_page(span));
    HOLD_POINTER(block);
    return true;
}

/* After a fork, the counts of another thread may be part-way through a change. */
void shelves_flush(struct shelves *shelves, struct allowance *allowance) {
    size_t room = shelves->room;
    if (!room)
        return;
    for (size_t pages = 0; pages < SHELF_COUNT; pages++)
        while (shelves->first[pages])
            free_first(shelves, pages);
    memset(shelves, 0, offsetof(struct shelves, first));
    allowance_repay(allowance, room);
}
