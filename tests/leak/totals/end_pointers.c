/* Keeps blocks with a pointer to their end, as vectors do, each before a lost block.
   Lost bytes/blocks: direct 6400/100 indirect 0/0 */
#include "leak/leaking.h"

static struct { char *start, *end; } volatile vectors[100];

int main(void) {
    for (int i = 0; i < 100; i++) {
        vectors[i].start = malloc(64);
        vectors[i].end = vectors[i].start + 64;
        use(malloc(64));
    }
    return 0;
}
