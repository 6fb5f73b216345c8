/* Frees the owners of blocks, but keeps dangling pointers to the owners.
   Lost bytes/blocks: direct 231/3 indirect 0/0 */
#include "leak/leaking.h"

static void *volatile dangling[3];

int main(void) {
    const size_t sizes[] = {32, 3000, 300000};
    for (int i = 0; i < 3; i++) {
        void **owner = leaf(sizes[i]);
        owner[3] = leaf(77);
        dangling[i] = owner;
    }
    for (int i = 0; i < 3; i++)
        free(dangling[i]);
    return 0;
}
