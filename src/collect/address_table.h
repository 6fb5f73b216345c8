/* A hash table from an address to two words, in memory that is never a root. Entries lie in an
   array, so a cycle walks them quickly, and neighbouring addresses share cache lines of buckets.
   The caller holds the cycle lock. */
#ifndef CGC_COLLECT_ADDRESS_TABLE_H
#define CGC_COLLECT_ADDRESS_TABLE_H

#include "mark/marker.h"

struct address_entry {
    void *key;     /* NULL in a vacant entry */
    uint32_t next; /* in the bucket, or among the vacant; an index plus one */
    uint32_t flags;
    void *value;
    void *extra;
};

struct address_table {
    struct address_entry *entries;
    uint32_t *buckets; /* as many as there is room for entries */
    /* A bit for each entry that the open cycle need not look at again. Adding one clears it. */
    uint64_t *settled;
    uint32_t unsifted; /* where address_table_settle goes on */
    uint32_t capacity; /* a power of two */
    uint32_t end;      /* no entry from here on has been used */
    uint32_t count;
    uint32_t vacant;
};

struct address_entry *address_table_find(const struct address_table *table, const void *key);
/* Adds a zeroed entry for a new key and invalidates entry pointers. NULL without memory. */
struct address_entry *address_table_add(struct address_table *table, void *key);
/* Safe during a walk. */
void address_table_remove(struct address_table *table, struct address_entry *entry);
/* Releases the memory of a table that has become mostly empty. */
void address_table_trim(struct address_table *table);

/* Settles the entries that `is_settled` accepts, over as many slices as it takes. */
bool address_table_settle(struct address_table *table, struct marker *marker,
                          bool (*is_settled)(struct marker *, const struct address_entry *));
void address_table_unsettle(struct address_table *table);

/* The first entry in use from number `index` on, or NULL. */
static inline struct address_entry *address_table_next(const struct address_table *table,
                                                       size_t index, bool unsettled) {
    for (; index < table->end; index++) {
        if (unsettled && bitmap_test(table->settled, index))
            index = bitmap_find(table->settled, index, table->end, false) - 1;
        else if (table->entries[index].key)
            return &table->entries[index];
    }
    return NULL;
}

#define FOR_ENTRIES(entry, table, unsettled)                                                \
    for (struct address_entry * (entry) = address_table_next(table, 0, unsettled); (entry); \
         (entry) = address_table_next(table, (size_t)((entry) - (table)->entries) + 1, unsettled))
#define FOR_EACH_ENTRY(entry, table) FOR_ENTRIES(entry, table, false)
#define FOR_EACH_UNSETTLED(entry, table) FOR_ENTRIES(entry, table, true)

#endif
