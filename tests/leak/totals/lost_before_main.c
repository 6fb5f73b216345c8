/* Loses a block in a constructor, whose frame lay where libc's start-up frames lie.
   Lost bytes/blocks: direct 21/1 indirect 0/0 */
#include "leak/leaking.h"

__attribute__((constructor)) static void set_up(void) {
    void *copies[64];
    copies[0] = malloc(21);
    for (int i = 1; i < 64; i++)
        copies[i] = copies[0];
    use(copies);
}

int main(void) {
    return 0;
}
