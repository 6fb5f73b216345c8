/* Loses a cycle of unequal blocks. The first to be allocated counts as direct.
   Lost bytes/blocks: direct 200/1 indirect 430/2 */
#include "leak/leaking.h"

int main(void) {
    void **first = leaf(200);
    first[0] = parent_of(parent_of(first, 30), 400);
    use(first);
    return 0;
}
