/* Loses resized blocks, and a block whose only pointer was cut off by shrinking.
   Lost bytes/blocks: direct 100033/3 indirect 11/1 */
#include "leak/leaking.h"

static void *volatile kept;

int main(void) {
    void *grown = parent_of(leaf(11), 8);
    for (size_t size = 10; size <= 100000; size *= 10)
        grown = realloc(grown, size);
    use(grown);
    use(realloc(malloc(5000), 20));

    void **shrunk = leaf(1000);
    shrunk[124] = leaf(13);
    use(shrunk);
    kept = realloc(realloc(shrunk, 990), 1000);
    return 0;
}
