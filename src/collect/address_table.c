/* The hash table behind finalizers and weak links. */
#include "collect/address_table.h"

#include <string.h>

#include "os/meta.h"

enum { LEAST_CAPACITY = 256, NEIGHBOURHOOD_BITS = 12 };

static uint32_t *bucket_of(const struct address_table *table, const void *key) {
    uintptr_t address = (uintptr_t)key;
    uintptr_t scattered = (address >> NEIGHBOURHOOD_BITS) * 0x9e3779b97f4a7c15 >> 32;
    return &table->buckets[(scattered + address / sizeof key) & (table->capacity - 1)];
}

static size_t bytes_for(size_t capacity) {
    return capacity * (sizeof(struct address_entry) + sizeof(uint32_t)) + capacity / 8;
}

static struct address_entry *insert(struct address_table *table, struct address_entry contents) {
    uint32_t place = table->vacant ? table->vacant : ++table->end;
    struct address_entry *entry = &table->entries[place - 1];
    if (table->vacant)
        table->vacant = entry->next;
    uint32_t *bucket = bucket_of(table, contents.key);
    contents.next = *bucket;
    *entry = contents;
    *bucket = place;
    bitmap_clear(table->settled, place - 1);
    table->count++;
    return entry;
}

static bool resize(struct address_table *table, size_t capacity) {
    struct address_entry *entries = capacity <= UINT32_MAX ? meta_alloc(bytes_for(capacity)) : NULL;
    if (!entries)
        return false;
    struct address_table resized = {.entries = entries,
                                    .buckets = (uint32_t *)(entries + capacity),
                                    .settled =
                                        (uint64_t *)((uint32_t *)(entries + capacity) + capacity),
                                    .capacity = (uint32_t)capacity};
    FOR_EACH_ENTRY(entry, table) insert(&resized, *entry);
    /* A full table has no vacancies, so its entries keep their numbers. */
    if (table->count && table->count == table->capacity) {
        memcpy(resized.settled, table->settled, table->capacity / 8);
        resized.unsifted = table->unsifted;
    }
    if (table->entries)
        meta_free(table->entries, bytes_for(table->capacity));
    *table = resized;
    return true;
}

struct address_entry *address_table_find(const struct address_table *table, const void *key) {
    uint32_t place = table->count ? *bucket_of(table, key) : 0;
    while (place && table->entries[place - 1].key != key)
        place = table->entries[place - 1].next;
    return place ? &table->entries[place - 1] : NULL;
}

struct address_entry *address_table_add(struct address_table *table, void *key) {
    if (table->count == table->capacity &&
        !resize(table, table->capacity ? 2 * (size_t)table->capacity : LEAST_CAPACITY))
        return NULL;
    return insert(table, (struct address_entry){.key = key});
}

void address_table_remove(struct address_table *table, struct address_entry *entry) {
    uint32_t place = (uint32_t)(entry - table->entries) + 1;
    uint32_t *link = bucket_of(table, entry->key);
    while (*link != place)
        link = &table->entries[*link - 1].next;
    *link = entry->next;
    entry->key = NULL;
    entry->next = table->vacant;
    table->vacant = place;
    table->count--;
}

void address_table_trim(struct address_table *table) {
    if (!table->unsifted && table->capacity > LEAST_CAPACITY && table->count < table->capacity / 8)
        resize(table, table->capacity / 2);
}

bool address_table_settle(struct address_table *table, struct marker *marker,
                          bool (*is_settled)(struct marker *, const struct address_entry *)) {
    while (table->unsifted < table->end) {
        const struct address_entry *entry = &table->entries[table->unsifted];
        if (!entry->key || is_settled(marker, entry))
            bitmap_set(table->settled, table->unsifted);
        if (++table->unsifted % 1024 == 0 && marker_is_late(marker))
            return false;
    }
    return true;
}

void address_table_unsettle(struct address_table *table) {
    if (table->unsifted)
        memset(table->settled, 0, align_up(table->unsifted, 64) / 8);
    table->unsifted = 0;
}
