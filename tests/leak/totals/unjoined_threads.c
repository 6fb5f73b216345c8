/* A detached thread forgets to free its argument. Another's result still waits to be collected.
   Lost bytes/blocks: direct 30/1 indirect 0/0 */
#include "leak/leaking.h"
#include "support/threads.h"

#include <pthread.h>
#include <unistd.h>

static void *work(void *argument) {
    return argument ? NULL : malloc(40);
}

int main(void) {
    pthread_t detached, unjoined;
    REQUIRE(pthread_create(&detached, NULL, work, malloc(30)) == 0);
    REQUIRE(pthread_create(&unjoined, NULL, work, NULL) == 0);
    pthread_detach(detached);
    while (thread_count() > 1)
        usleep(1000);
    return 0;
}
