/* Sleeps while another thread collects. It is linked so that no libc call is wrapped. */
#include <cgc.h>
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

static void *collect_forever(void *unused) {
    while (GC_malloc(1))
        GC_gcollect();
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, collect_forever, NULL);
    sem_t never_posted;
    sem_init(&never_posted, 0, 0);
    while (GC_get_gc_no() < 50) {
        if (poll(NULL, 0, 20) || usleep(20000) ||
            select(0, NULL, NULL, NULL, &(struct timeval){0, 20000}))
            return 1;
        struct timespec soon;
        clock_gettime(CLOCK_REALTIME, &soon);
        soon.tv_nsec = soon.tv_nsec < 900000000 ? soon.tv_nsec + 20000000 : soon.tv_nsec;
        if (!sem_timedwait(&never_posted, &soon) || errno != ETIMEDOUT)
            return 2;
    }
    return 0;
}
