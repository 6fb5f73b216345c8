/* A program to preload: `lose TOTAL_MIB BLOCK_SIZE` loses that much as fast as it can, checks the
   blocks that it keeps meanwhile, and prints its peak resident memory in MiB. */
#include "support/check.h"
#include "support/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT = 16 };

int main(int count, char **arguments) {
    CHECK_EQ(count, 3);
    size_t size = strtoul(arguments[2], NULL, 10);
    size_t blocks = strtoul(arguments[1], NULL, 10) * MIB / size;
    void *kept[KEPT];
    for (int turn = 0; turn < KEPT; turn++) {
        kept[turn] = memset(malloc(size), turn, size);
        for (size_t i = 0; i < blocks / KEPT; i++)
            keep_alive(memset(malloc(size), 0x5a, size));
    }
    for (int turn = 0; turn < KEPT; turn++)
        CHECK(is_filled(kept[turn], turn, size));
    printf("%zu\n", peak_resident_bytes() / MIB);
    return 0;
}
