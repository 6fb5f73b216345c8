/* Fills a chained hash table that doubles, then stores new values into its old entries and
   removes others, so that old blocks all over the heap point to young ones. */
#include "../support/collected.h"

struct entry {
    struct entry *next;
    uint64_t key;
    uint64_t *value;
};

struct table {
    struct entry **buckets;
    size_t capacity, count;
};

static struct entry **bucket(const struct table *table, uint64_t key) {
    return &table->buckets[random_below(&key, table->capacity)];
}

static void resize(struct table *table, size_t capacity) {
    struct table old = *table;
    table->buckets = new_object(capacity * sizeof(void *));
    table->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        for (struct entry *entry = old.buckets[i], *next; entry; entry = next) {
            struct entry **head = bucket(table, entry->key);
            next = entry->next;
            entry->next = *head;
            *head = entry;
        }
}

static struct entry **find(const struct table *table, uint64_t key) {
    struct entry **place = bucket(table, key);
    while (*place && (*place)->key != key)
        place = &(*place)->next;
    return place;
}

uint64_t workload(void) {
    uint64_t random = 4, sum = 0;
    size_t keys = scaled(200000), steps = scaled(4000000);
    struct table table = {0};
    resize(&table, 16);
    for (size_t i = 0; i < steps; i++) {
        uint64_t key = random_below(&random, keys);
        struct entry **place = find(&table, key), *entry = *place;
        if (entry) {
            sum = fold(sum, entry->value[0]);
            if (i % 8 == 0) {
                *place = entry->next;
                table.count--;
                continue;
            }
        } else {
            entry = *place = new_object(sizeof *entry);
            entry->key = key;
            if (++table.count > table.capacity)
                resize(&table, 2 * table.capacity);
        }
        entry->value = new_object((2 + random_below(&random, 10)) * sizeof *entry->value);
        entry->value[0] = i;
    }
    return fold(sum, table.count);
}
