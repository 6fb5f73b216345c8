/* A thread that still waits at exit holds one block, and has lost another.
   Lost bytes/blocks: direct 17/1 indirect 0/0 */
#include "leak/leaking.h"

#include <pthread.h>
#include <unistd.h>

static int ready[2];

OWN_FRAME static void lose_deep_down(void) {
    void *volatile frame[2048];
    frame[0] = malloc(17);
    use(frame[0]);
}

static void *work(void *result) {
    lose_deep_down();
    void *held = malloc(500);
    REQUIRE(write(ready[1], "", 1) == 1);
    pause();
    free(held);
    return result;
}

int main(void) {
    pthread_t thread;
    char byte;
    REQUIRE(pipe(ready) == 0 && pthread_create(&thread, NULL, work, NULL) == 0);
    return read(ready[0], &byte, 1) != 1;
}
