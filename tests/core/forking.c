/* `fork` waits for nothing that is waiting for the heap. */
#include "core/blocks.h"

#include <cgc/gc/gc_mark.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/library_lock.h"

enum { HANG_SECONDS = 30, HEAD_START_US = 50000 };

static void take_a_heap_lock(void) {
    free(malloc(100 * KIB));
}

static void fork_and_wait(void (*in_child)(void)) {
    pid_t child = fork();
    if (child == 0) {
        in_child();
        _exit(0);
    }
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

static pthread_barrier_t barrier;

static void *allocate_in_library(void *unused) {
    lock_library();
    pthread_barrier_wait(&barrier);
    usleep(HEAD_START_US);
    take_a_heap_lock();
    unlock_library();
    return unused;
}

TEST(an_early_fork_handler_may_wait_for_a_thread_that_allocates) {
    alarm(HANG_SECONDS);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start_thread(allocate_in_library, NULL);
    pthread_barrier_wait(&barrier);
    fork_and_wait(take_a_heap_lock);
    join_thread(thread);
}

/* `fflush(NULL)` calls this with the list of streams locked. */
static ssize_t allocate_in_write(void *cookie, const char *bytes, size_t size) {
    (void)cookie, (void)bytes;
    pthread_barrier_wait(&barrier);
    usleep(HEAD_START_US);
    take_a_heap_lock();
    return (ssize_t)size;
}

static void *flush_all(void *unused) {
    CHECK_EQ(fflush(NULL), 0);
    return unused;
}

static void flush_in_another_thread(void) {
    join_thread(start_thread(flush_all, NULL));
}

TEST(a_thread_may_allocate_while_it_flushes_every_stream) {
    alarm(HANG_SECONDS);
    pthread_barrier_init(&barrier, NULL, 2);
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = allocate_in_write});
    CHECK_EQ(fputc('x', stream), 'x');
    pthread_t thread = start_thread(flush_all, NULL);
    pthread_barrier_wait(&barrier);
    fork_and_wait(flush_in_another_thread);
    join_thread(thread);
    flush_in_another_thread();
}

static void open_a_stream(void) {
    pthread_barrier_wait(&barrier);
    usleep(HEAD_START_US);
    CHECK_EQ(fclose(fopen("/dev/null", "we")), 0);
}

static void *collect_once(void *unused) {
    GC_gcollect();
    return unused;
}

TEST(a_cycles_callback_may_open_a_stream) {
    alarm(HANG_SECONDS);
    pthread_barrier_init(&barrier, NULL, 2);
    GC_set_start_callback(open_a_stream);
    pthread_t thread = start_thread(collect_once, NULL);
    pthread_barrier_wait(&barrier);
    fork_and_wait(flush_in_another_thread);
    join_thread(thread);
}

static atomic_int forks;

static void do_nothing(void) {}

static void fork_in_handler(int number) {
    (void)number;
    fork_and_wait(do_nothing);
    forks++;
}

TEST(a_signal_handler_may_fork_inside_malloc) {
    alarm(HANG_SECONDS);
    CHECK_EQ(sigaction(SIGPROF, &(struct sigaction){.sa_handler = fork_in_handler}, NULL), 0);
    CHECK_EQ(setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL), 0);
    while (forks < 30)
        take_a_heap_lock();
    CHECK(signal(SIGPROF, SIG_IGN) != SIG_ERR);
}
