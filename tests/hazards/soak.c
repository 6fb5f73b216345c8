/* Threads, fork, exec, dlopen, munmap and signals, all at once under constant collection.
   DURATION gives the seconds to run. It fails on a damaged block or an activity that stalls. */
#include "hazards/hazard.h"

#include <dlfcn.h>
#include <poll.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STALL_SECONDS = 60, REST_MS = 2 };

static void *use_blocks(void *given) {
    void *volatile held[8];
    for (int i = 0; i < 8; i++) {
        held[i] = reveal(new_block());
        new_block();
        keep_alive(GC_malloc(1000));
    }
    CHECK_EQ(poll(NULL, 0, 1), 0);
    for (int i = 0; i < 8; i++) {
        check_intact(hide(held[i]));
        free(held[i]);
        held[i] = NULL; /* dead frames are searched too, and a twin may get the slot */
    }
    return given;
}

static void start_and_join_threads(void) {
    pthread_detach(start_thread(use_blocks, NULL));
    pthread_t thread = start_thread(use_blocks, reveal(new_block()));
    use_blocks(NULL);
    check_intact(hide(join_thread(thread)));
}

static void await_success(pid_t child) {
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

static void fork_and_exec(void) {
    void *volatile held = reveal(new_block());
    pid_t child = fork();
    if (child == 0) {
        check_survives(hide(held));
        start_constant_collection();
        execlp("true", "true", NULL);
        FAIL("cannot run true");
    }
    await_success(child);
    CHECK_EQ(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ), 0);
    await_success(child);
    usleep(20000);
}

static void load_and_unload(void) {
    void *plugin = open_plugin("plugin.so", 0);
    void (*store)(void *) = dlsym(plugin, "plugin_store");
    hidden_pointer block = new_block();
    store(reveal(block));
    use_blocks(NULL);
    check_intact(block);
    dlclose(plugin);
}

static void map_and_unmap(void) {
    void **start = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start[1000] = reveal(new_block());
    start = mremap(start, MIB, 8 * MIB, MREMAP_MAYMOVE);
    mprotect(start, MIB, PROT_READ);
    use_blocks(NULL);
    check_intact(hide(start[1000]));
    munmap(start, 8 * MIB);
}

static void check_signal_value(int number, siginfo_t *info, void *context) {
    keep_alive(context);
    CHECK_EQ(number, SIGUSR1);
    CHECK(is_filled((char *)info->si_value.sival_ptr + sizeof(void *), 0x5a, 8));
}

static void send_and_await_signal(void) {
    sigset_t set;
    sigset_t others;
    sigemptyset(&set);
    sigemptyset(&others);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    hidden_pointer block = new_block();
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event.sigev_value.sival_ptr = reveal(block);
    event._sigev_un._tid = gettid();
    timer_t timer;
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL);
    sigsuspend(&others);
    timer_delete(timer);
}

static struct activity {
    const char *name;
    void (*step)(void);
    atomic_ulong steps;
} activities[] = {
    {"threads", start_and_join_threads, 0}, {"fork and exec", fork_and_exec, 0},
    {"dlopen", load_and_unload, 0},         {"munmap", map_and_unmap, 0},
    {"signals", send_and_await_signal, 0},  {"malloc cycles", run_cycle, 0},
    {"GC_malloc cycles", GC_gcollect, 0},
};

enum { ACTIVITY_COUNT = sizeof activities / sizeof *activities };
static atomic_bool finished;

static void *repeat(void *argument) {
    struct activity *activity = argument;
    for (; !finished; activity->steps++) {
        activity->step();
        CHECK_EQ(poll(NULL, 0, REST_MS), 0);
    }
    return NULL;
}

TEST_WITH(nothing_hangs_or_breaks, "CGC_STRESS=256K") {
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_sigaction = check_signal_value, .sa_flags = SA_SIGINFO},
              NULL);
    end_start_up();
    pthread_t threads[ACTIVITY_COUNT];
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        threads[i] = start_thread(repeat, &activities[i]);

    const char *duration = getenv("DURATION");
    unsigned long seen[ACTIVITY_COUNT] = {0};
    for (long second = 1; second <= strtol(duration ? duration : "2", NULL, 10); second++) {
        alarm(STALL_SECONDS);
        CHECK_EQ(sleep(1), 0);
        for (int i = 0; i < ACTIVITY_COUNT && second % STALL_SECONDS == 0; i++) {
            if (activities[i].steps == seen[i])
                FAIL("%s stalled", activities[i].name);
            seen[i] = activities[i].steps;
        }
    }
    finished = true;
    for (int i = 0; i < ACTIVITY_COUNT; i++) {
        join_thread(threads[i]);
        printf("%s: %lu\n", activities[i].name, activities[i].steps);
        CHECK_GE(activities[i].steps, 1);
    }
    CHECK(lost_blocks_are_reclaimed());
    printf("collections: %lu\npeak MiB: %zu\n", GC_get_gc_no(), peak_resident_bytes() / MIB);
    CHECK_LE(peak_resident_bytes(), 256 * MIB);
}
