/* Exits while its callers still hold blocks, in their frames or in registers.
   Lost bytes/blocks: direct 5/1 indirect 0/0 */
#include "leak/leaking.h"

static volatile int last_depth = 8;

OWN_FRAME static void descend(int depth) {
    void *held = malloc(100);
    if (depth == last_depth) {
        free(held);
        exit(0);
    }
    if (depth < last_depth)
        descend(depth + 1);
    free(held);
}

static void *volatile current;

int main(void) {
    current = malloc(5);
    current = NULL;
    descend(0);
    return 1;
}
