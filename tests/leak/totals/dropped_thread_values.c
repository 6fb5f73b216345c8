/* Loses the argument and the result of a thread that it has joined.
   Lost bytes/blocks: direct 70/2 indirect 0/0 */
#include "leak/leaking.h"

#include <pthread.h>

static void *work(void *argument) {
    use(argument);
    return malloc(40);
}

int main(void) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, work, malloc(30)) == 0);
    return pthread_join(thread, NULL);
}
