/* Wrappers of the calls that hand the kernel a value which cannot be read back. A block that such
   a value points to is kept until the program frees it. */
#include <mqueue.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#include "api/wrapper.h"
#include "collect/malloc_cycle.h"

static void keep_target(const void *address) {
    struct block block;
    if (heap_find_block((uintptr_t)address, &block) && block.span->kind == KIND_MALLOC)
        malloc_cycle_keep(&block);
}

WRAPPER(int, sigqueue, (pid_t process, int signal, union sigval value)) {
    keep_target(value.sival_ptr);
    return NEXT(sigqueue)(process, signal, value);
}

WRAPPER(int, pthread_sigqueue, (pthread_t thread, int signal, union sigval value)) {
    keep_target(value.sival_ptr);
    return NEXT(pthread_sigqueue)(thread, signal, value);
}

WRAPPER(int, mq_notify, (mqd_t queue, const struct sigevent *event)) {
    if (event && event->sigev_notify != SIGEV_NONE)
        keep_target(event->sigev_value.sival_ptr);
    if (event && event->sigev_notify == SIGEV_THREAD && event->sigev_notify_attributes)
        malloc_cycle_stop_reclaiming("mq_notify leaves glibc's copy of attributes with the kernel");
    return NEXT(mq_notify)(queue, event);
}

WRAPPER(int, msgsnd, (int queue, const void *message, size_t size, int flags)) {
    uintptr_t text = (uintptr_t)message + sizeof(long);
    for (size_t at = 0; size <= PTRDIFF_MAX && at + sizeof(void *) <= size; at++)
        keep_target((void *)unaligned_word_at(text + at));
    ANNOUNCE(SYS_msgsnd, queue);
    return NEXT(msgsnd)(queue, message, size, flags);
}
