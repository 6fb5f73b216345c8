/* A library for the tests to load. It is not linked with the collector. */
#include <stdlib.h>
#include <string.h>

static __thread void *volatile stored;
static char *greeting;

/* glibc allocates through the global malloc; the call to free binds as this library does. */
__attribute__((constructor)) static void start(void) {
    free(strdup("hello"));
    greeting = strdup("hello");
}

__attribute__((destructor)) static void finish(void) {
    free(greeting);
}

void plugin_store(void *block) {
    stored = block;
}

void *plugin_grow(void *block, size_t size) {
    void *grown = realloc(block, size);
    void *copy = memcpy(malloc(size), grown, size);
    free(grown);
    return copy;
}
