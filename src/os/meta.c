/* Power-of-two free lists over one region. Large pieces go back to the system when freed. */
#include "os/meta.h"

#include <string.h>

#include "os/zone.h"

enum { SMALLEST_ORDER = 6, DISCARDED_ORDER = 16, ORDER_COUNT = 48 };

struct lock meta_lock;

static struct {
    size_t used;
    void *free_lists[ORDER_COUNT];
} meta;

static unsigned order_of(size_t size) {
    return highest_bit(max_size(size, 1 << SMALLEST_ORDER) - 1) + 1;
}

static void *carve(unsigned order) {
    size_t start = align_up(meta.used, (size_t)1 << min_size(order, DISCARDED_ORDER));
    size_t end = start + ((size_t)1 << order);
    if (!region_grow(REGION_META, align_up(end, KILOBYTES(512))))
        return NULL;
    meta.used = end;
    return (char *)region_start(REGION_META) + start;
}

void *meta_alloc(size_t size) {
    unsigned order = order_of(size);
    if (order >= ORDER_COUNT)
        return NULL;
    lock_acquire(&meta_lock);
    void **memory = meta.free_lists[order];
    if (memory) {
        meta.free_lists[order] = *memory;
        *memory = NULL;
    } else {
        memory = carve(order);
    }
    lock_release(&meta_lock);
    return memory;
}

void meta_free(void *memory, size_t size) {
    if (!memory)
        return;
    unsigned order = order_of(size);
    if (order < DISCARDED_ORDER || !memory_discard(memory, (size_t)1 << order))
        memset(memory, 0, size);
    lock_acquire(&meta_lock);
    *(void **)memory = meta.free_lists[order];
    meta.free_lists[order] = memory;
    lock_release(&meta_lock);
}

char *meta_copy_text(const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = meta_alloc(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

bool meta_array_reserve(struct meta_array *array, size_t item_size, size_t count) {
    if (count <= array->capacity)
        return true;
    size_t capacity = ((size_t)1 << order_of(max_size(count, 16) * item_size)) / item_size;
    void *items = meta_alloc(capacity * item_size);
    if (!items)
        return false;
    if (array->count)
        memcpy(items, array->items, array->count * item_size);
    meta_free(array->items, array->capacity * item_size);
    array->items = items;
    array->capacity = capacity;
    return true;
}

void *meta_array_append(struct meta_array *array, size_t item_size) {
    if (!meta_array_reserve(array, item_size, array->count + 1))
        return NULL;
    return (char *)array->items + array->count++ * item_size;
}

void meta_array_free(struct meta_array *array, size_t item_size) {
    meta_free(array->items, array->capacity * item_size);
    *array = (struct meta_array){0};
}
