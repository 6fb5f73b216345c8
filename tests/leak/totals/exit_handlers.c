/* Exit handlers and destructors free some blocks, and lose others.
   Lost bytes/blocks: direct 30/2 indirect 0/0 */
#include "leak/leaking.h"

static void *volatile for_handler, *volatile for_destructor;

static void handler(void) {
    free(for_handler);
}

__attribute__((destructor)) static void destructor(void) {
    free(for_destructor);
}

int main(void) {
    for_handler = parent_of(leaf(10), 100);
    for_destructor = parent_of(leaf(20), 200);
    return atexit(handler);
}
