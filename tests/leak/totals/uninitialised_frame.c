/* Exits from a frame that it has not initialised, which lies where the allocator's frames lay.
   Lost bytes/blocks: direct 200040/2 indirect 0/0 */
#include "leak/leaking.h"

static void *volatile current;

OWN_FRAME static void fail(void) {
    char message[4096];
    use(message);
    exit(0);
}

int main(void) {
    current = malloc(200000);
    current = malloc(40);
    current = NULL;
    fail();
    return 1;
}
