/* Threads leave pointers on their stacks, which glibc keeps for reuse.
   Lost bytes/blocks: direct 444/4 indirect 0/0 */
#include "leak/leaking.h"

#include <pthread.h>

static void *work(void *result) {
    void *volatile local = malloc(111);
    use(local);
    return result;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
