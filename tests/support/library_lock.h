/* A lock that fork handlers take, as a library of the program would have it. */
#ifndef SUPPORT_LIBRARY_LOCK_H
#define SUPPORT_LIBRARY_LOCK_H

#include <pthread.h>

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_library(void) {
    pthread_mutex_lock(&library_lock);
}

static void unlock_library(void) {
    pthread_mutex_unlock(&library_lock);
}

static void register_handlers(void) {
    pthread_atfork(lock_library, unlock_library, unlock_library);
}

/* Before our constructor, as are those of a program's libraries when we are preloaded. */
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = register_handlers;

#endif
