/* Starts a thread, then loads the library named by its argument. It succeeds if a collection keeps
   the block that the thread holds and reclaims one that it lost. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

static void *(*volatile allocate)(size_t);
static volatile uintptr_t held, lost; /* inverted */

static void *hold(void *unused) {
    while (!allocate)
        usleep(100);
    uintptr_t inverted[100];
    for (int i = 0; i < 100; i++)
        inverted[i] = ~(uintptr_t)allocate(1000);
    lost = inverted[50];
    void *volatile block = allocate(100);
    held = ~(uintptr_t)block;
    pause();
    return unused;
}

int main(int count, char **arguments) {
    pthread_t thread;
    pthread_create(&thread, NULL, hold, NULL);
    void *library = dlopen(arguments[count - 1], RTLD_NOW);
    void (*collect)(void) = dlsym(library, "GC_gcollect");
    void *(*base)(void *) = dlsym(library, "GC_base");
    allocate = dlsym(library, "GC_malloc");
    while (!held)
        usleep(100);
    collect();
    return !base((void *)~held) || base((void *)~lost);
}
