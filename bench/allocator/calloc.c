/* Replaces zeroed tables of 64 bytes to 2 MiB, most of them small, and uses each sparsely. */
#include "../support/blocks.h"

uint64_t workload(void) {
    uint64_t random = 6, sum = 0;
    size_t count = scaled(10000);
    uint64_t **tables = new_slots(count);
    for (size_t left = scaled(5000000); left; left--) {
        uint64_t **slot = &tables[random_below(&random, count)];
        size_t entries = random_skewed_size(&random, 8, 15);
        sum = fold(sum, release(*slot));
        uint64_t *table = *slot = checked(calloc(entries, sizeof *table));
        for (int i = 0; i < 3; i++)
            sum += table[random_below(&random, entries)]++;
    }
    return sum + release_slots(tables, count);
}
