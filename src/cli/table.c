/* The table of distinct keys: open addressing, at most half full. */
#include "cli/table.h"

#include <stdlib.h>
#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static struct table_key make_key(const void *data, size_t size) {
    const char *bytes = data;
    uint64_t hash = size;
    uint64_t word;
    size_t done = 0;
    for (; size - done >= sizeof word; done += sizeof word) {
        memcpy(&word, bytes + done, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; done < size; done++)
        word = word << 8 | (unsigned char)bytes[done];
    return (struct table_key){data, size, mix(mix(hash, word), 0)};
}

/* The bucket that holds `key`, or the empty one where it belongs. */
static uint32_t *bucket_for(const struct table *table, const struct table_key *key) {
    for (size_t probe = key->hash;; probe++) {
        uint32_t *bucket = &table->buckets[probe & (table->bucket_count - 1)];
        if (*bucket == 0)
            return bucket;
        const struct table_key *stored = &table->keys.items[*bucket - 1];
        if (stored->hash == key->hash && stored->size == key->size &&
            (key->size == 0 || memcmp(stored->data, key->data, key->size) == 0))
            return bucket;
    }
}

static void grow(struct table *table) {
    free(table->buckets);
    table->bucket_count = table->bucket_count ? 2 * table->bucket_count : 64;
    table->buckets = zeroed_array(table->bucket_count, sizeof *table->buckets);
    for (uint32_t number = 0; number < table->keys.count; number++)
        *bucket_for(table, &table->keys.items[number]) = number + 1;
}

uint32_t table_find(const struct table *table, const void *key, size_t size) {
    struct table_key wanted = make_key(key, size);
    return table->bucket_count ? *bucket_for(table, &wanted) - 1 : TABLE_ABSENT;
}

uint32_t table_add(struct table *table, const void *key, size_t size) {
    if (2 * table->keys.count >= table->bucket_count)
        grow(table);
    struct table_key wanted = make_key(key, size);
    uint32_t *bucket = bucket_for(table, &wanted);
    if (*bucket == 0) {
        void *copy = zeroed_array(size + 1, 1);
        wanted.data = size ? memcpy(copy, key, size) : copy;
        VECTOR_PUSH(table->keys, wanted);
        *bucket = (uint32_t)table->keys.count;
    }
    return *bucket - 1;
}

void table_clear(struct table *table) {
    for (size_t number = 0; number < table->keys.count; number++)
        free((void *)table->keys.items[number].data);
    free(table->keys.items);
    free(table->buckets);
    *table = (struct table){0};
}
