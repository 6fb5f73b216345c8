/* Loses 123 bytes, says that it is ready, and works or waits until its input ends. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "leak/scenarios.h"

static atomic_bool is_over;

static void announce(void) {
    lose_bytes(123);
    REQUIRE(write(STDOUT_FILENO, "ready\n", 6) == 6);
}

static void idle(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    announce();
    REQUIRE(poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1) == 1);
}

/* Allocates all the time, and checks that neither errno nor the next descriptor ever changes. */
static void work(int next_descriptor) {
    enum { KEPT = 64 };
    void *kept[KEPT] = {0};
    for (size_t round = 1; !is_over; round++) {
        errno = EDOM;
        size_t size = round * 7919 % (round % 64 ? 300 : 100000) + 1;
        kept[round % KEPT] = realloc(kept[round % KEPT], size);
        free(parent_of(NULL, size + 8));
        REQUIRE(errno == EDOM);
        if (next_descriptor && round % 16 == 0) {
            REQUIRE(dup(STDIN_FILENO) == next_descriptor && close(next_descriptor) == 0);
            is_over = poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) == 1;
        }
    }
    for (int i = 0; i < KEPT; i++)
        free(kept[i]);
}

static void busy(void) {
    int next_descriptor = dup(STDIN_FILENO);
    close(next_descriptor);
    announce();
    work(next_descriptor);
}

static void *work_in_thread(void *result) {
    work(0);
    return result;
}

static void busy_threads(void) {
    enum { COUNT = 3 };
    pthread_t threads[COUNT];
    for (int i = 0; i < COUNT; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work_in_thread, NULL) == 0);
    busy();
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
}

SCENARIOS(SCENARIO(idle), SCENARIO(busy), SCENARIO(busy_threads))
