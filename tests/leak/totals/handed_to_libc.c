/* Gives libc the only pointers to some blocks.
   Lost bytes/blocks: direct 9/1 indirect 0/0 */
#include "leak/leaking.h"

#include <string.h>

static void free_at_exit(int status, void *block) {
    (void)status;
    free(block);
}

int main(void) {
    REQUIRE(getenv("PATH") && putenv(strdup("PATH=/bin")) == 0);
    use(malloc(9));
    return on_exit(free_at_exit, malloc(50));
}
