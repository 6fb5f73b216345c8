/* A threaded program written for Boehm's gc.h, which substitutes its own pthread calls. */
#define GC_THREADS
#include <gc.h>
#include <pthread.h>
#include <stdio.h>

static void *make_garbage(void *text) {
    char *copy = GC_STRDUP(text);
    for (int i = 0; i < 1000000; i++)
        *(char **)GC_MALLOC(100) = copy;
    return copy;
}

int main(void) {
    GC_INIT();
    pthread_t thread;
    void *result;
    if (pthread_create(&thread, NULL, make_garbage, "kept") || pthread_join(thread, &result))
        return 1;
    puts(result);
    return GC_get_gc_no() == 0 || GC_get_heap_size() > 50000000;
}
