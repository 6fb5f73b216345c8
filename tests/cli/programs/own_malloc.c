/* A program with an allocator of its own. */
#include <stddef.h>

static char arena[1 << 20];
static size_t used;

void *malloc(size_t size) {
    used += (size + 15) / 16 * 16;
    return used <= sizeof arena ? arena + sizeof arena - used : NULL;
}

int main(void) {
    return 0;
}
