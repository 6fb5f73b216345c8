/* A hash table from an address to two words, in memory that is never a root. Entries lie in an
   array, so a cycle walks them quickly, and neighbouring addresses share cache lines of buckets.
   The caller holds the cycle lock. */
#ifndef CGC_COLLECT_ADDRESS_TABLE_H
#define CGC_COLLECT_ADDRESS_TABLE_H

#include "base/basics.h"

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

/* The first entry in use from `entry` on, or NULL. */
static inline struct address_entry *address_table_next(const struct address_table *table,
                                                       struct address_entry *entry) {
    for (; entry != table->entries + table->end; entry++)
        if (entry->key)
            return entry;
    return NULL;
}

#define FOR_EACH_ENTRY(entry, table)                                                            \
    for (struct address_entry * (entry) = address_table_next(table, (table)->entries); (entry); \
         (entry) = address_table_next(table, (entry) + 1))

#endif
