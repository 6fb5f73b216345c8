/* A lost block points into the middle of another.
   Lost bytes/blocks: direct 16/1 indirect 308/2 */
#include "leak/leaking.h"

int main(void) {
    parent_of((char *)parent_of(leaf(8), 300) + 123, 16);
    return 0;
}
