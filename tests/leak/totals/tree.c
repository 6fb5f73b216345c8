/* Frees the root of a tree and forgets the two halves.
   Lost bytes/blocks: direct 32/2 indirect 8128/508 */
#include "leak/leaking.h"

static void **tree(int depth) {
    if (depth == 0)
        return NULL;
    void **node = parent_of(tree(depth - 1), 16);
    node[1] = tree(depth - 1);
    return node;
}

int main(void) {
    free(tree(9));
    return 0;
}
