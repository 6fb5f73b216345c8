/* Covers the stack with copies of a pointer, where the frames of exit will lie.
   Lost bytes/blocks: direct 99/1 indirect 0/0 */
#include "leak/leaking.h"

OWN_FRAME static void litter(void) {
    void *copies[4096];
    copies[0] = malloc(99);
    for (int i = 1; i < 4096; i++)
        copies[i] = copies[0];
    use(copies);
}

int main(void) {
    litter();
    exit(0);
}
