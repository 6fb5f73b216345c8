/* Loses blocks that point to themselves, as empty intrusive lists do.
   Lost bytes/blocks: direct 120/3 indirect 0/0 */
#include "leak/leaking.h"

int main(void) {
    for (int i = 0; i < 3; i++) {
        void **block = leaf(40);
        block[0] = block;
        block[1] = &block[2];
        use(block);
    }
    return 0;
}
