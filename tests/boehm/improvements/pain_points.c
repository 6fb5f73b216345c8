/* What hurts users of Boehm's collector and must work here, whichever library serves them. The
   program is an ordinary client of Boehm's, and never runs on it. */
#include "boehm/watch.h"

#include <dlfcn.h>
#include <errno.h>
#include <gc/gc_mark.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static sem_t ready, released;
static bool finished;

static pthread_t start(void *(*run)(void *), void *argument) {
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

static void await(sem_t *semaphore) {
    CHECK_EQ(TEMP_FAILURE_RETRY(sem_wait(semaphore)), 0);
}

static void *hold_and_collect(void *unused) {
    void *volatile blocks[GROUP];
    FOR_GROUP(i) blocks[i] = block_to_keep();
    check_fates();
    sem_post(&ready);
    await(&released);
    keep_alive((void *)blocks);
    return unused;
}

TEST(an_unregistered_thread_allocates_collects_and_is_scanned) {
    start(hold_and_collect, NULL);
    await(&ready);
    check_fates();
}

static void *exit_with_block(void *unused) {
    (void)unused;
    pthread_exit(block_to_keep());
}

TEST(the_result_of_an_unregistered_thread_waits_for_its_join) {
    pthread_t threads[8];
    for (size_t i = 0; i < 8; i++)
        threads[i] = start(exit_with_block, NULL);
    usleep(50000);
    check_fates();
    for (size_t i = 0; i < 8; i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
}

static __thread void *volatile own_storage[GROUP];
static pthread_key_t keys[GROUP];
static void **(*plugin_storage)(void);

static void *open_plugin(void) {
    void *plugin = dlopen("$ORIGIN/plugin.so", RTLD_NOW);
    CHECK(plugin);
    return plugin;
}

static void fill_thread_storage(void) {
    FOR_GROUP(i) {
        own_storage[i] = block_to_keep();
        plugin_storage()[i] = block_to_keep();
        CHECK_EQ(pthread_setspecific(keys[i], block_to_keep()), 0);
    }
}

static void *fill_and_wait(void *unused) {
    set_up(fill_thread_storage);
    sem_post(&ready);
    await(&released);
    return unused;
}

TEST(thread_local_storage_and_keys_are_roots) {
    plugin_storage = (void **(*)(void))dlsym(open_plugin(), "thread_storage");
    FOR_GROUP(i) CHECK_EQ(pthread_key_create(&keys[i], NULL), 0);
    set_up(fill_thread_storage);
    start(fill_and_wait, NULL);
    await(&ready);
    check_fates();
}

static ucontext_t outer, inner;

static void coroutine(void) {
    void *volatile blocks[GROUP];
    FOR_GROUP(i) blocks[i] = block_to_keep();
    check_fates();
    keep_alive((void *)blocks);
    finished = true;
}

static void run_coroutine_on(void *stack, size_t size) {
    void *volatile blocks[GROUP];
    FOR_GROUP(i) blocks[i] = block_to_keep();
    CHECK_EQ(getcontext(&inner), 0);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine, 0);
    CHECK_EQ(swapcontext(&outer, &inner), 0);
    CHECK(finished);
    keep_alive((void *)blocks);
}

TEST(collecting_on_a_mapped_coroutine_stack_works) {
    run_coroutine_on(mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                     MIB);
}

TEST(collecting_on_a_malloc_coroutine_stack_works) {
    run_coroutine_on(malloc(100 * KIB), 100 * KIB);
}

TEST(collecting_on_a_pointer_free_coroutine_stack_works) {
    run_coroutine_on(GC_malloc_atomic(MIB), MIB);
}

TEST(collecting_on_a_local_coroutine_stack_works) {
    char stack[256 * KIB];
    run_coroutine_on(stack, sizeof stack);
}

static void add_many_roots(void) {
    size_t count = 40000;
    void **slots = mmap(NULL, 4 * count * sizeof *slots, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < count; i++) {
        GC_add_roots(slots + 4 * i, slots + 4 * i + 1);
        GC_exclude_static_roots(slots + 4 * i + 2, slots + 4 * i + 3);
        slots[4 * i] = block_to_keep();
    }
}

TEST(roots_and_exclusions_have_no_fixed_table) {
    set_up(add_many_roots);
    check_fates();
}

TEST(heap_sections_have_no_fixed_table) {
    for (size_t i = 0; i < 100000; i++)
        CHECK(GC_expand_hp(4096));
    check_fates();
}

static void *keep_collecting(void *unused) {
    while (!__atomic_load_n(&finished, __ATOMIC_RELAXED)) {
        churn(64 * KIB);
        GC_gcollect();
    }
    return unused;
}

static void *poll_for_input(void *descriptor) {
    struct pollfd input = {.fd = *(int *)descriptor, .events = POLLIN};
    sem_post(&ready);
    return (void *)(intptr_t)poll(&input, 1, -1);
}

static void *epoll_for_input(void *descriptor) {
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK_EQ(epoll_ctl(set, EPOLL_CTL_ADD, *(int *)descriptor, &event), 0);
    sem_post(&ready);
    return (void *)(intptr_t)epoll_wait(set, &event, 1, 100000);
}

static void *epoll_while_blocking(void *descriptor) {
    return GC_do_blocking(epoll_for_input, descriptor);
}

static void check_poll_outlasts_cycles(void *(*wait)(void *)) {
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    pthread_t thread = start(wait, &ends[0]);
    await(&ready);
    for (size_t i = 0; i < 5; i++) {
        usleep(2000);
        check_fates();
    }
    CHECK_EQ(write(ends[1], "", 1), 1);
    void *result;
    CHECK_EQ(pthread_join(thread, &result), 0);
    CHECK_EQ(result, 1);
}

TEST(poll_is_not_interrupted) {
    check_poll_outlasts_cycles(poll_for_input);
}

TEST(epoll_in_a_blocking_region_is_not_interrupted) {
    check_poll_outlasts_cycles(epoll_while_blocking);
}

TEST(dlclose_does_not_race_with_a_cycle) {
    pthread_t thread = start(keep_collecting, NULL);
    for (size_t i = 0; i < 200 || GC_get_gc_no() < 50; i++)
        CHECK_EQ(dlclose(open_plugin()), 0);
    __atomic_store_n(&finished, true, __ATOMIC_RELAXED);
    CHECK_EQ(pthread_join(thread, NULL), 0);
    check_fates();
}

TEST(fork_does_not_race_with_a_cycle) {
    start(keep_collecting, NULL);
    for (size_t i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            check_fates();
            _exit(0);
        }
        int status;
        CHECK(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0);
    }
    _exit(0);
}

/* Small integers and text lie about, as in the programs that Boehm's collector warns of. */
static void allocate_large_blocks(void) {
    static volatile uint32_t noise[1 << 18];
    for (size_t i = 0; i < sizeof noise / sizeof *noise; i++)
        noise[i] = (uint32_t)(i * 2654435761U);
    for (size_t i = 0; i < 500; i++)
        keep_alive(GC_malloc_atomic(4 * MIB + i * 4096));
    CHECK_LE(GC_get_heap_size(), 100 * MIB);
}

TEST(large_blocks_are_silent_and_bounded) {
    static struct check_outcome outcome;
    check_capture(allocate_large_blocks, &outcome);
    if (outcome.status != 0 || outcome.errors[0])
        FAIL("%s", outcome.errors);
}

static void burst(void) {
    void **blocks = GC_malloc_uncollectable(MIB * sizeof *blocks);
    for (size_t i = 0; i < MIB; i++)
        blocks[i] = memset(GC_malloc_atomic(120), 1, 120);
    CHECK_GE(resident_bytes(), 128 * MIB);
    GC_free(blocks);
}

TEST(memory_returns_to_the_system_after_a_burst) {
    set_up(burst);
    churn(512 * MIB);
    CHECK_LE(resident_bytes(), 48 * MIB);
}

static void *allocate_on_release(void *unused) {
    churn(KIB);
    sem_post(&ready);
    await(&released);
    churn(256 * KIB);
    sem_post(&ready);
    return unused;
}

TEST(threads_allocate_without_the_lock) {
    CHECK(GC_expand_hp(64 * MIB));
    start(allocate_on_release, NULL);
    await(&ready);
    GC_alloc_lock();
    sem_post(&released);
    await(&ready);
    GC_alloc_unlock();
    check_fates();
}
