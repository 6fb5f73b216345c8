/* What a process can rely on with or without a collector in it. */
#include "hazards/hazard.h"
#include "support/machine.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static hidden_pointer held_block;
static atomic_bool holding;

/* Makes no use of thread-local storage, which a thread from a raw clone lacks. */
static int hold_block_forever(void *unused) {
    (void)unused;
    void *held = reveal(held_block);
    holding = true;
    for (;;)
        raw_pause(held);
    return 0;
}

static void check_held_by(void (*start_holder)(void)) {
    end_start_up();
    held_block = new_block();
    start_holder();
    while (!holding)
        usleep(100);
    check_survives(held_block);
}

static void *hold_with_signals_blocked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    hold_block_forever(unused);
    return NULL;
}

static void start_blocking_thread(void) {
    start_thread(hold_with_signals_blocked, NULL);
}

static void fail_on_signal(int number) {
    FAIL("the program saw signal %d", number);
}

static void handle_every_signal_and_start_thread(void) {
    for (int number = 1; number <= SIGRTMAX; number++)
        sigaction(number, &(struct sigaction){.sa_handler = fail_on_signal}, NULL);
    start_blocking_thread();
}

static void start_raw_thread(void) {
    char *stack = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
    CHECK(clone(hold_block_forever, stack + MIB, flags, NULL) > 0);
}

static void hold_in_notification(union sigval value) {
    hold_block_forever(value.sival_ptr);
}

static void start_timer_thread(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = hold_in_notification};
    timer_t timer;
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
}

TEST(a_thread_that_blocks_every_signal_is_scanned) {
    check_held_by(start_blocking_thread);
}

TEST(a_program_that_handles_every_signal_sees_none) {
    check_held_by(handle_every_signal_and_start_thread);
}

TEST(a_thread_from_a_raw_clone_is_scanned) {
    check_held_by(start_raw_thread);
}

TEST(a_timer_thread_of_glibc_is_scanned) {
    check_held_by(start_timer_thread);
}

/* glibc uses the stop signal to make every thread change its identity. */
TEST(setgid_works_during_stops) {
    end_start_up();
    start_blocking_thread();
    start_constant_collection();
    for (unsigned long first = GC_get_gc_no(); GC_get_gc_no() < first + 100;)
        CHECK_EQ(setgid(getgid()), 0);
    stop_constant_collection();
    CHECK(lost_blocks_are_reclaimed());
}

static long signals_queued_for_this_user(void) {
    char status[4096] = "";
    CHECK(read(open("/proc/thread-self/status", O_RDONLY), status, sizeof status - 1) > 0);
    return strtol(strstr(status, "SigQ:") + strlen("SigQ:"), NULL, 10);
}

static void *outlive_main_thread(void *main_thread) {
    join_thread((pthread_t)main_thread);
    static void *volatile root;
    hidden_pointer block = new_block();
    root = reveal(block);
    check_survives(block);
    long queued = signals_queued_for_this_user();
    for (int turn = 0; turn < 1000; turn++)
        run_cycle();
    CHECK_LE(signals_queued_for_this_user(), queued + 500);
    exit(root == NULL);
}

TEST(collection_goes_on_after_the_main_thread_exits) {
    end_start_up();
    start_thread(outlive_main_thread, (void *)pthread_self());
    pthread_exit(NULL);
}

static void check_succeeds(pid_t child) {
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

static pid_t fork_checked(void) {
    pid_t child = fork();
    CHECK(child >= 0);
    return child;
}

TEST(exec_survives_a_stop_in_flight) {
    for (int turn = 0; turn < 40; turn++) {
        pid_t child = fork_checked();
        if (child == 0) {
            start_constant_collection();
            execlp("true", "true", NULL);
            FAIL("cannot run true");
        }
        check_succeeds(child);
    }
}

static void allocate_and_free(void) {
    free(memset(malloc(100000), 1, 100000));
    free(strdup("small"));
}

static void *allocate_forever(void *unused) {
    for (;;) {
        allocate_and_free();
        usleep(50);
    }
    return unused;
}

TEST(fork_works_at_any_moment_with_handlers_that_allocate) {
    pthread_atfork(allocate_and_free, allocate_and_free, allocate_and_free);
    end_start_up();
    start_thread(allocate_forever, NULL);
    start_constant_collection();
    for (int turn = 0; turn < 30; turn++) {
        pid_t child = fork_checked();
        if (child == 0)
            _exit(!lost_blocks_are_reclaimed());
        check_succeeds(child);
    }
}

TEST(vfork_and_posix_spawn_work_during_stops) {
    char *arguments[] = {"true", NULL};
    start_constant_collection();
    for (int turn = 0; turn < 20; turn++) {
        pid_t child;
        CHECK_EQ(posix_spawnp(&child, "true", NULL, NULL, arguments, environ), 0);
        check_succeeds(child);
        child = vfork();
        if (child == 0) {
            execvp("true", arguments);
            _exit(1);
        }
        check_succeeds(child);
    }
}

TEST(the_child_of_vfork_does_not_collect_behind_running_threads) {
    check_held_by(start_blocking_thread);
    pid_t child = vfork();
    if (child == 0)
        _exit(lost_blocks_are_reclaimed()); // NOLINT(clang-analyzer-unix.Vfork): programs do this
    check_succeeds(child);
    check_survives(held_block);
}

static char tiny_stack[16 * KIB];

static void hold_block(void) {
    hold_block_forever(NULL);
}

/* Waits with 256 bytes of stack to spare, as a goroutine may. */
static void *hold_on_tiny_stack(void *unused) {
    sigaltstack(&(stack_t){.ss_sp = malloc(32 * KIB), .ss_size = 32 * KIB}, NULL);
    call_on_stack(hold_block, tiny_stack + sizeof tiny_stack);
    return unused;
}

static void start_thread_as_go_does(void) {
    sigaction(SIGURG, &(struct sigaction){.sa_handler = fail_on_signal, .sa_flags = SA_ONSTACK},
              NULL);
    start_thread(hold_on_tiny_stack, NULL);
}

TEST(a_runtime_with_tiny_stacks_is_stopped_on_its_signal_stacks) {
    check_held_by(start_thread_as_go_does);
    CHECK(is_filled(tiny_stack, 0, sizeof tiny_stack - 256));
}

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

TEST(collecting_leaves_no_thread_no_descriptor_and_errno_as_it_was) {
    int descriptors = count_entries("/proc/self/fd");
    while (GC_get_gc_no() < 4) {
        errno = EDOM;
        keep_alive(malloc(50000));
        free(malloc(MIB));
        CHECK_EQ(errno, EDOM);
    }
    CHECK_EQ(thread_count(), 1);
    CHECK_EQ(count_entries("/proc/self/fd"), descriptors);
}

static void *open_and_close_during_cycles(void *lowest) {
    for (unsigned long first = GC_get_gc_no(); GC_get_gc_no() < first + 3;) {
        *(volatile int *)&errno = EDOM;
        CHECK_EQ(open("/dev/null", O_RDONLY), *(int *)lowest);
        close(*(int *)lowest);
        CHECK_EQ(*(volatile int *)&errno, EDOM);
    }
    return NULL;
}

TEST(other_threads_keep_errno_and_get_the_lowest_descriptor) {
    int lowest = open("/dev/null", O_RDONLY);
    close(lowest);
    start_constant_collection();
    for (int turn = 0; turn < 100; turn++)
        join_thread(start_thread(open_and_close_during_cycles, &lowest));
}

TEST(the_program_may_close_every_descriptor) {
    end_start_up();
    CHECK(lost_blocks_are_reclaimed());
    closefrom(0);
    CHECK(lost_blocks_are_reclaimed());
    CHECK_EQ(open("/dev/null", O_RDONLY), 0);
}

static pthread_key_t late_key;

static void allocate_in_every_destructor_round(void *block) {
    free(block);
    pthread_setspecific(late_key, malloc(100));
}

static void *leave_key_set(void *unused) {
    pthread_setspecific(late_key, malloc(100));
    return unused;
}

TEST(thread_destructors_may_allocate_to_the_last) {
    end_start_up();
    pthread_key_create(&late_key, allocate_in_every_destructor_round);
    for (int turn = 0; turn < 2000; turn++)
        join_thread(start_thread(leave_key_set, NULL));
    CHECK(lost_blocks_are_reclaimed());
    CHECK_LE(resident_bytes(), 32 * MIB);
}

void *__libc_malloc(size_t size);

TEST(blocks_of_glibc_go_back_to_glibc) {
    char *block = memset(__libc_malloc(100), 7, 100);
    CHECK_GE(malloc_usable_size(block), 100);
    block = realloc(block, 5000);
    CHECK(is_filled(block, 7, 100));
    free(block);
    block = __libc_malloc(100);
    hidden_pointer address = hide(block);
    free(block);
    CHECK_EQ(hide(__libc_malloc(100)), address);
}

TEST(a_library_loaded_with_deepbind_shares_the_heap) {
    void *plugin = open_plugin("plugin.so", RTLD_DEEPBIND);
    void *(*grow)(void *, size_t) = dlsym(plugin, "plugin_grow");
    char *block = grow(memset(malloc(100), 7, 100), 1000);
    CHECK(GC_base(block) == block && is_filled(block, 7, 100));
    free(block);
    dlclose(plugin);
    CHECK_GE(malloc_usable_size(__libc_malloc(100)), 100);
}

TEST(wrappers_leave_dlerror_alone) {
    CHECK(!dlopen("no such library", RTLD_NOW));
    usleep(1);
    CHECK(dlerror());
}
