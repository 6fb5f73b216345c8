/* The names that Boehm's gc.h substitutes for thread calls and dlopen. Threads and libraries are
   found without their help, so they only pass the call on. */
#include <dlfcn.h>

#include "base/basics.h"
#include "cgc.h"

EXPORT int GC_pthread_join(pthread_t thread, void **result) {
    return pthread_join(thread, result);
}

EXPORT int GC_pthread_detach(pthread_t thread) {
    return pthread_detach(thread);
}

EXPORT int GC_pthread_cancel(pthread_t thread) {
    return pthread_cancel(thread);
}

EXPORT void GC_pthread_exit(void *result) {
    pthread_exit(result);
}

EXPORT int GC_pthread_sigmask(int how, const sigset_t *mask, sigset_t *previous) {
    return pthread_sigmask(how, mask, previous);
}

EXPORT void *GC_dlopen(const char *path, int flags) {
    return dlopen(path, flags);
}
