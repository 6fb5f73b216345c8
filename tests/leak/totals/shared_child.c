/* Two lost blocks share a lost child, and one of them also points to a live block.
   Lost bytes/blocks: direct 50/2 indirect 100/1 */
#include "leak/leaking.h"

static void *volatile kept;

int main(void) {
    void *child = leaf(100);
    kept = leaf(1000);
    parent_of(child, 20);
    parent_of(child, 30)[1] = kept;
    return 0;
}
