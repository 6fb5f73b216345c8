/* A hash table from an address to two words, in memory that is never a root. Entries lie in arrays,
   so a cycle walks them quickly, and neighbouring addresses share cache lines of buckets. It grows
   a little at a time, and entries stay where they are. The caller holds the cycle lock. */
#ifndef CGC_COLLECT_ADDRESS_TABLE_H
#define CGC_COLLECT_ADDRESS_TABLE_H

#include "mark/marker.h"

struct address_entry {
    void *key;     /* NULL in a vacant entry */
    uint32_t next; /* in the bucket, or among the vacant; an entry's number plus one */
    uint32_t flags;
    void *value;
    void *extra;
};

struct address_table;

/* True settles the entry: no later walk of this cycle visits it. */
typedef bool entry_visitor(struct marker *marker, struct address_table *table,
                           struct address_entry *entry);

enum { TABLE_SEGMENTS = 23 };

struct address_table {
    /* Each is twice as long as the one before: entries, then buckets, then a bit for each entry
       that the open cycle has settled. */
    struct address_entry *segments[TABLE_SEGMENTS];
    uint32_t end; /* the number of buckets, and of entries that have been used */
    uint32_t count;
    uint32_t vacant;
    uint32_t walked; /* where address_table_walk goes on, if it is given the same `walker` */
    entry_visitor *walker;
    bool has_settled;
};

struct address_entry *address_table_find(const struct address_table *table, const void *key);
/* Adds a zeroed, unsettled entry for a new key. NULL without memory. */
struct address_entry *address_table_add(struct address_table *table, void *key);
/* Safe during a walk. */
void address_table_remove(struct address_table *table, struct address_entry *entry);
/* Releases the memory of a table that has become mostly empty, and moves its entries. */
void address_table_trim(struct address_table *table);

/* Visits the unsettled entries. False if the deadline came first; the next call goes on there. */
bool address_table_walk(struct address_table *table, struct marker *marker, entry_visitor *visit);
/* The same, whatever the deadline. */
void address_table_walk_now(struct address_table *table, struct marker *marker,
                            entry_visitor *visit);
/* At the end of a cycle. */
void address_table_unsettle(struct address_table *table);

/* The first entry in use from number `*from` on, which is moved past it; or NULL. */
struct address_entry *address_table_next(const struct address_table *table, size_t *from);

#define FOR_EACH_ENTRY(entry, table)                  \
    for (size_t from = 0; from == 0; from = SIZE_MAX) \
        for (struct address_entry * (entry); ((entry) = address_table_next(table, &from));)

#endif
