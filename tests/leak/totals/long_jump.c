/* Jumps past the calls that would have freed its blocks.
   Lost bytes/blocks: direct 250/5 indirect 0/0 */
#include "leak/leaking.h"

#include <setjmp.h>

static jmp_buf recovery;
static volatile int failing_depth = 4;

OWN_FRAME static void parse(int depth) {
    void *buffer = malloc(50);
    use(buffer);
    if (depth == failing_depth)
        longjmp(recovery, 1);
    if (depth < failing_depth)
        parse(depth + 1);
    free(buffer);
}

int main(void) {
    if (!setjmp(recovery))
        parse(0);
    return 0;
}
