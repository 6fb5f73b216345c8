/* The program's own mappings hold blocks until they are unmapped.
   Lost bytes/blocks: direct 88/1 indirect 0/0 */
#include "leak/leaking.h"

#include <sys/mman.h>

enum { SIZE = 1 << 20 };

static void **mapping_that_holds(size_t size) {
    void **words = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(words != MAP_FAILED);
    words[5000] = malloc(size);
    return words;
}

int main(void) {
    mapping_that_holds(1000);
    return munmap(mapping_that_holds(88), SIZE);
}
