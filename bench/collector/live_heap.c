/* Keeps PARAMETER MiB of records in a two-level index and reads them through temporary rows.
   One query in 64 replaces a record, so the heap is large and nearly stable. */
#include "../support/collected.h"

enum { PAGE_RECORDS = 120, NAME_SIZE = 24, TAGS = 2, ROWS = 8 };

struct record {
    char *name;
    struct cell *tags;
    uint64_t fields[5];
};

static struct record *new_record(uint64_t number) {
    struct record *record = new_object(sizeof *record);
    record->name = memset(new_bytes(NAME_SIZE), 'a' + (int)(number % 26), NAME_SIZE);
    for (size_t i = 0; i < TAGS; i++)
        record->tags = cons(number + i, record->tags);
    record->fields[0] = number;
    return record;
}

static uint64_t query(uint64_t sum, struct record *const *records) {
    struct cell *results = NULL;
    for (size_t i = 0; i < ROWS; i++) {
        struct record *row = new_object(sizeof *row);
        *row = *records[i];
        results = cons(row->fields[0] + (uint64_t)row->name[0] + row->tags->value, results);
    }
    return fold_list(sum, results);
}

uint64_t workload(void) {
    uint64_t random = 11, sum = 0;
    size_t record_size =
        sizeof(void *) + sizeof(struct record) + NAME_SIZE + TAGS * sizeof(struct cell);
    size_t pages = scaled(parameter(16) * MIB / record_size / PAGE_RECORDS);
    struct record ***index = new_object(pages * sizeof(void *));
    for (size_t page = 0; page < pages; page++) {
        index[page] = new_object(PAGE_RECORDS * sizeof(void *));
        for (size_t i = 0; i < PAGE_RECORDS; i++)
            index[page][i] = new_record(page + i);
    }
    /* Large heaps get more queries, so that they too go through several collections. */
    size_t queries = pages * 60 > scaled(1000000) ? pages * 60 : scaled(1000000);
    for (size_t i = 0; i < queries; i++) {
        struct record **records = index[random_below(&random, pages)];
        records += random_below(&random, PAGE_RECORDS - ROWS);
        sum = query(sum, records);
        if (i % 64 == 0)
            *records = new_record(i);
    }
    return sum;
}
