/* Overwrites the only pointer to a block, twice.
   Lost bytes/blocks: direct 75/2 indirect 0/0 */
#include "leak/leaking.h"

static void *volatile current;

int main(void) {
    current = malloc(33);
    current = malloc(42);
    current = malloc(1000);
    return 0;
}
