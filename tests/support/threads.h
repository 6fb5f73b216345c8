/* Counts threads, and starts and joins them or else fails the test. */
#ifndef SUPPORT_THREADS_H
#define SUPPORT_THREADS_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/check.h"

static inline pthread_t start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

static inline void *join_thread(pthread_t thread) {
    void *result;
    CHECK_EQ(pthread_join(thread, &result), 0);
    return result;
}

/* The folder has a link for each thread, and two of its own. 0 if there is none. qemu-user adds
   a thread. */
static inline size_t thread_count(void) {
    struct stat status;
    const char *emulator = getenv("EMULATOR");
    size_t others = emulator && strcmp(emulator, "user") == 0 ? 3 : 2;
    return stat("/proc/self/task", &status) == 0 ? status.st_nlink - others : 0;
}

#endif
