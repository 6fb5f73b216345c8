/* Loses an older cycle, a newer one that leads to it, and a tail behind both.
   Lost bytes/blocks: direct 70/1 indirect 200/4 */
#include "leak/leaking.h"

static void **cycle(size_t first_size, size_t second_size, void *child) {
    void **first = parent_of(child, first_size);
    first[1] = parent_of(first, second_size);
    use(first);
    return first;
}

int main(void) {
    cycle(70, 80, cycle(50, 60, leaf(10)));
    return 0;
}
