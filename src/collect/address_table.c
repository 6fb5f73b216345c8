/* Linear hashing: each entry that is used for the first time adds a bucket, which takes over half
   of an earlier one. So no call has to rehash the whole table. */
#include "collect/address_table.h"

#include <string.h>

#include "os/meta.h"

enum { FIRST_LENGTH_BITS = 8, FIRST_LENGTH = 1 << FIRST_LENGTH_BITS, NEIGHBOURHOOD_BITS = 12 };
/* A bucket has several chains, since each step along one is a branch that cannot be foreseen. */
enum { CHAINS = 4 };
enum { WALKED_BETWEEN_DEADLINE_CHECKS = 1024 };

/* Where an entry or a bucket is. */
struct place {
    struct address_entry *segment;
    size_t length, offset;
};

static struct place place_of(const struct address_table *table, size_t number) {
    unsigned bits = highest_bit(number + FIRST_LENGTH);
    size_t length = (size_t)1 << bits;
    return (struct place){table->segments[bits - FIRST_LENGTH_BITS], length,
                          number + FIRST_LENGTH - length};
}

static struct address_entry *entry_at(const struct address_table *table, size_t number) {
    struct place place = place_of(table, number);
    return place.segment + place.offset;
}

static uint32_t *buckets_in(struct place place) {
    return (uint32_t *)(place.segment + place.length);
}

static uint64_t *settled_in(struct place place) {
    return (uint64_t *)(buckets_in(place) + CHAINS * place.length);
}

static size_t segment_bytes(size_t length) {
    return length * (sizeof(struct address_entry) + CHAINS * sizeof(uint32_t)) + length / 8;
}

static uint32_t *bucket_at(const struct address_table *table, size_t number) {
    struct place place = place_of(table, number);
    return buckets_in(place) + CHAINS * place.offset;
}

static ALWAYS_INLINE uint32_t *bucket_of(const struct address_table *table, const void *key) {
    uintptr_t address = (uintptr_t)key;
    uintptr_t scattered = (address >> NEIGHBOURHOOD_BITS) * 0x9e3779b97f4a7c15 >> 32;
    size_t half = (size_t)1 << highest_bit(table->end);
    size_t number = (scattered + address / sizeof key) & (2 * half - 1);
    return bucket_at(table, number - (half & -(size_t)(number >= table->end))) +
           (scattered >> 28) % CHAINS;
}

static void link_entry(struct address_table *table, struct address_entry *entry, uint32_t link) {
    uint32_t *bucket = bucket_of(table, entry->key);
    entry->next = *bucket;
    *bucket = link;
}

/* Adds a vacant entry and a bucket. */
static bool extend(struct address_table *table) {
    size_t added = table->end, segment = highest_bit(added + FIRST_LENGTH) - FIRST_LENGTH_BITS;
    if (segment == TABLE_SEGMENTS ||
        (!table->segments[segment] &&
         !(table->segments[segment] = meta_alloc(segment_bytes((size_t)FIRST_LENGTH << segment)))))
        return false;
    table->vacant = ++table->end;
    uint32_t *divided = bucket_at(table, added ? added - ((size_t)1 << highest_bit(added)) : 0);
    for (size_t chain = 0; chain < CHAINS; chain++) {
        uint32_t link = divided[chain];
        for (divided[chain] = 0; link;) {
            struct address_entry *entry = entry_at(table, link - 1);
            uint32_t next = entry->next;
            link_entry(table, entry, link);
            link = next;
        }
    }
    return true;
}

struct address_entry *address_table_find(const struct address_table *table, const void *key) {
    for (uint32_t link = table->count ? *bucket_of(table, key) : 0; link;) {
        struct address_entry *entry = entry_at(table, link - 1);
        if (entry->key == key)
            return entry;
        link = entry->next;
    }
    return NULL;
}

struct address_entry *address_table_add(struct address_table *table, void *key) {
    if (!table->vacant && !extend(table))
        return NULL;
    uint32_t link = table->vacant;
    struct place place = place_of(table, link - 1);
    struct address_entry *entry = place.segment + place.offset;
    table->vacant = entry->next;
    *entry = (struct address_entry){.key = key};
    link_entry(table, entry, link);
    if (table->has_settled)
        bitmap_clear(settled_in(place), place.offset);
    table->count++;
    return entry;
}

void address_table_remove(struct address_table *table, struct address_entry *entry) {
    uint32_t *link = bucket_of(table, entry->key);
    for (struct address_entry *linked; (linked = entry_at(table, *link - 1)) != entry;)
        link = &linked->next;
    uint32_t own = *link;
    *link = entry->next;
    entry->key = NULL;
    entry->next = table->vacant;
    table->vacant = own;
    table->count--;
}

static void free_segments(struct address_table *table) {
    for (size_t i = 0; i < TABLE_SEGMENTS; i++)
        meta_free(table->segments[i], segment_bytes((size_t)FIRST_LENGTH << i));
}

void address_table_trim(struct address_table *table) {
    if (table->end <= 4 * FIRST_LENGTH || table->count >= table->end / 8)
        return;
    struct address_table trimmed = {0};
    FOR_EACH_ENTRY(entry, table) {
        struct address_entry *copy = address_table_add(&trimmed, entry->key);
        if (!copy)
            return free_segments(&trimmed);
        *copy = (struct address_entry){entry->key, copy->next, entry->flags, entry->value,
                                       entry->extra};
    }
    free_segments(table);
    *table = trimmed;
}

struct address_entry *address_table_next(const struct address_table *table, size_t *from) {
    while (*from < table->end) {
        struct address_entry *entry = entry_at(table, (*from)++);
        if (entry->key)
            return entry;
    }
    return NULL;
}

/* Takes 64 entries, from a multiple of that. */
static void walk_word(struct address_table *table, size_t first, struct marker *marker,
                      entry_visitor *visit) {
    struct place place = place_of(table, first);
    uint64_t *settled = settled_in(place) + place.offset / 64, newly = 0;
    for (uint64_t rest = ~*settled & low_bits(table->end - first); rest; rest &= rest - 1) {
        struct address_entry *entry = place.segment + place.offset + lowest_bit(rest);
        if (!entry->key || visit(marker, table, entry))
            newly |= rest & -rest;
    }
    *settled |= newly;
    table->has_settled = true;
}

bool address_table_walk(struct address_table *table, struct marker *marker, entry_visitor *visit) {
    /* A phase may find, between slices, that it need not finish its walk. */
    if (table->walker != visit)
        table->walked = 0;
    table->walker = visit;
    while (table->walked < table->end) {
        walk_word(table, table->walked, marker, visit);
        if ((table->walked += 64) % WALKED_BETWEEN_DEADLINE_CHECKS == 0 && marker_is_late(marker))
            return false;
    }
    table->walked = 0;
    return true;
}

void address_table_walk_now(struct address_table *table, struct marker *marker,
                            entry_visitor *visit) {
    for (size_t first = 0; first < table->end; first += 64)
        walk_word(table, first, marker, visit);
}

void address_table_unsettle(struct address_table *table) {
    for (size_t first = 0; table->has_settled && first < table->end;
         first = 2 * first + FIRST_LENGTH) {
        struct place place = place_of(table, first);
        memset(settled_in(place), 0, align_up(min_size(place.length, table->end - first), 64) / 8);
    }
    table->has_settled = false;
    table->walked = 0;
}
