/* Keeps a pointer a little beyond the end of a block, where the allocator may have left room.
   Lost bytes/blocks: direct 3100/1 indirect 0/0 */
#include "leak/leaking.h"

static char *volatile stray;

int main(void) {
    stray = malloc(3100);
    stray += 3108;
    return 0;
}
