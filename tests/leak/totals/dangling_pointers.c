/* Keeps pointers to freed blocks, and then loses blocks that could take their places.
   Lost bytes/blocks: direct 303032/3 indirect 0/0 */
#include "leak/leaking.h"

static void *volatile dangling[3];

int main(void) {
    const size_t sizes[] = {32, 3000, 300000};
    for (int i = 0; i < 3; i++) {
        dangling[i] = malloc(sizes[i]);
        free(dangling[i]);
        use(malloc(sizes[i]));
    }
    return 0;
}
