/* A table that stores each distinct key once and numbers the keys from 0 in order of arrival. */
#ifndef CGC_CLI_TABLE_H
#define CGC_CLI_TABLE_H

#include <stdint.h>

#include "cli/common.h"

struct table_key {
    const void *data; /* never moves, and is followed by a NUL */
    size_t size;
    uint64_t hash;
};

/* All zeroes is an empty table. */
struct table {
    VECTOR(struct table_key) keys;
    uint32_t *buckets; /* a key's number plus one, or 0 */
    size_t bucket_count;
};

enum { TABLE_ABSENT = UINT32_MAX };

uint32_t table_find(const struct table *table, const void *key, size_t size);
/* The key's number; a new key is copied. */
uint32_t table_add(struct table *table, const void *key, size_t size);
void table_clear(struct table *table);

#endif
