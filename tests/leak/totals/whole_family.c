/* Loses a block from each way to allocate.
   Lost bytes/blocks: direct 1023/10 indirect 0/0 */
#include "leak/leaking.h"

#include <malloc.h>
#include <string.h>

int main(void) {
    void *aligned;
    char *text;
    use(malloc(1));
    use(strdup("a"));
    REQUIRE(asprintf(&text, "%d", 123) == 3);
    use(calloc(2, 4));
    use(realloc(NULL, 16));
    use(reallocarray(NULL, 4, 8));
    use(aligned_alloc(64, 64));
    use(memalign(1024, 128));
    REQUIRE(posix_memalign(&aligned, 1 << 16, 256) == 0);
    use(valloc(512));
    return 0;
}
