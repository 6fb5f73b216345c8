/* A library whose block is lost when it is unloaded. Its constructor loses another. */
#include "leak/leaking.h"

static void *volatile state;

void run(size_t size) {
    state = malloc(size);
}

__attribute__((constructor)) static void set_up(void) {
    use(malloc(1));
}
