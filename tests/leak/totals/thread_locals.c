/* Thread-local variables and keys hold blocks only while their thread lives.
   Lost bytes/blocks: direct 130/2 indirect 0/0 */
#include "leak/leaking.h"

#include <pthread.h>

static _Thread_local void *volatile variable;
static pthread_key_t key;

static void *fill(void *result) {
    variable = malloc(60);
    pthread_setspecific(key, malloc(70));
    return result;
}

int main(void) {
    pthread_t thread;
    REQUIRE(pthread_key_create(&key, NULL) == 0);
    fill(NULL);
    REQUIRE(pthread_create(&thread, NULL, fill, NULL) == 0);
    return pthread_join(thread, NULL);
}
