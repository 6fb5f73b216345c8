/* Loses a large block with a pointer in its last word, and keeps one like it.
   Lost bytes/blocks: direct 8388608/1 indirect 300001/1 */
#include "leak/leaking.h"

enum { WORDS = 1 << 20 };

static void *volatile kept;

int main(void) {
    for (int i = 0; i < 2; i++) {
        void **block = leaf(WORDS * sizeof *block);
        block[WORDS - 1] = malloc(300001);
        kept = block;
    }
    return 0;
}
