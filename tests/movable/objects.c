/* Makes and checks items in frames of their own, so that no pointer to one is left behind. */
#include "movable/objects.h"

#include <stdlib.h>

const cgc_layout *item_layout(void) {
    static const cgc_layout *layout;
    if (!layout)
        layout = cgc_layout_new(sizeof(struct item), (size_t[]){offsetof(struct item, next)}, 1);
    return layout;
}

const cgc_layout *slot_layout(void) {
    return cgc_layout_new(sizeof(void *), (size_t[]){0}, 1);
}

const cgc_layout *vector_layout(void) {
    return cgc_layout_array(NULL, slot_layout());
}

struct item *new_item(uintptr_t number, struct item *next) {
    struct item *item = cgc_new(item_layout());
    CHECK(item && is_filled(item, 0, sizeof *item));
    item->number = number;
    item->next = next;
    return item;
}

/* An item at the edge of its group of slots is passed over too: the cache knows that address. */
NOINLINE hidden_pointer new_item_in(void *slot, size_t offset, uintptr_t number) {
    char *before, *item, *after;
    do {
        before = (char *)new_item(0, NULL);
        item = (char *)new_item(number, NULL);
        after = (char *)new_item(0, NULL);
    } while (item != before + GC_size(item) || after != item + GC_size(item));
    *(char *volatile *)slot = item + offset;
    return hide(item);
}

NOINLINE hidden_pointer item_in(const void *slot, size_t offset, uintptr_t number) {
    struct item *item = (struct item *)(*(char *const volatile *)slot - offset);
    CHECK_EQ(GC_base(item), item);
    CHECK_EQ(item->number, number);
    return hide(item);
}

void collect_and_move_from_here(void) {
    void *holder = cgc_new(slot_layout());
    hidden_pointer before = new_item_in(holder, 0, 77);
    collect();
    CHECK(item_in(holder, 0, 77) != before);
}
