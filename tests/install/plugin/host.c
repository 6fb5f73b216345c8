/* `host PLUGIN local|global|deep` loads, uses and unloads a plugin, and knows nothing of cgc. Its
   only pointer to the plugin's block is in its own heap, or on the stack of an older thread. */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin.h"

static const struct plugin *plugin;
static pthread_barrier_t step;
static void **in_heap;
static void *volatile *on_stack;

static void *find_in_heap(void) {
    return *in_heap;
}

static void *find_on_stack(void) {
    return *on_stack;
}

/* It ends after dlclose, and so runs the library's thread destructor then. */
static void *hold(void *unused) {
    void *volatile block = NULL;
    pthread_barrier_wait(&step);
    block = plugin->make();
    *in_heap = plugin->make();
    on_stack = &block;
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    on_stack = NULL;
    return unused;
}

static void use(const char *path, int flags) {
    pthread_t holder;
    pthread_create(&holder, NULL, hold, NULL);
    void *library = dlopen(path, RTLD_NOW | flags);
    assert(library);
    plugin = dlsym(library, "plugin");
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    assert(plugin->survives(find_in_heap) && plugin->survives(find_on_stack));
    free(realloc(plugin->exchange(malloc(100)), 5000));
    dlclose(library);

    /* glibc does this by the signal that the library stops threads with. */
    assert(setgid(getgid()) == 0);
    pthread_barrier_wait(&step);
    pthread_join(holder, NULL);
    int status;
    if (fork() == 0)
        _exit(0);
    assert(wait(&status) > 0 && status == 0);
}

int main(int count, char **arguments) {
    assert(count == 3);
    int flags = strcmp(arguments[2], "global") == 0 ? RTLD_GLOBAL
                : strcmp(arguments[2], "deep") == 0 ? RTLD_DEEPBIND
                                                    : RTLD_LOCAL;
    in_heap = malloc(sizeof *in_heap);
    pthread_barrier_init(&step, NULL, 2);
    use(arguments[1], flags);
    use(arguments[1], flags);
    return 0;
}
