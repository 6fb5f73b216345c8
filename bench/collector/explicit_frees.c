/* Replaces rows and their growing texts, and frees the old ones by hand, as C++ containers do on a
   collector's allocator. One row in sixteen is just dropped. */
#include "../support/collected.h"

struct row {
    unsigned char *text;
    size_t length;
    uint64_t fields[];
};

static struct row *new_row(uint64_t *random) {
    struct row *row = new_object(sizeof *row + random_below(random, 10) * sizeof *row->fields);
    row->text = new_bytes(1);
    for (size_t parts = 1 + random_below(random, 4); parts; parts--) {
        size_t added = 1 + random_below(random, 24);
        row->text = checked(GC_REALLOC(row->text, row->length + added));
        memset(row->text + row->length, (int)added, added);
        row->length += added;
    }
    return row;
}

uint64_t workload(void) {
    uint64_t random = 17, sum = 0;
    size_t count = scaled(10000);
    struct row **rows = new_object(count * sizeof(void *));
    for (size_t left = scaled(3000000); left; left--) {
        struct row **slot = &rows[random_below(&random, count)];
        if (*slot && left % 16) {
            sum = fold(sum, (*slot)->text[(*slot)->length - 1]);
            GC_FREE((*slot)->text);
            GC_FREE(*slot);
        }
        *slot = new_row(&random);
    }
    return sum;
}
