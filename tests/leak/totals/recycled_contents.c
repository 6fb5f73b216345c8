/* The last pointers to lost blocks lie in memory that malloc has handed out again.
   Lost bytes/blocks: direct 231/3 indirect 0/0 */
#include "leak/leaking.h"

static void *volatile kept[3];

int main(void) {
    for (int i = 0; i < 1000; i++) /* a checker may not reuse the first blocks that are freed */
        free(leaf(10000));
    const size_t sizes[] = {32, 3000, 300000};
    for (int i = 0; i < 3; i++) {
        void **owner = leaf(sizes[i]);
        owner[3] = leaf(77);
        use(owner);
        free(owner);
        kept[i] = malloc(sizes[i]);
    }
    return 0;
}
