/* Registration, blocking regions, the lock, stack bottoms and fork. */
#include "boehm/watch.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t ready, released;

static void *wait_for_release(void *result) {
    sem_post(&ready);
    while (sem_wait(&released))
        ;
    return result;
}

static void *hold_while_blocked(void *blocked) {
    void *volatile blocks[GROUP];
    FOR_GROUP(i) blocks[i] = block_to_keep();
    void *result = GC_do_blocking((GC_fn_type)blocked, &ready);
    keep_alive((void *)blocks);
    return result;
}

static void *become_active_again(void *unused) {
    (void)unused;
    return GC_call_with_gc_active(hold_while_blocked, (void *)wait_for_release);
}

static void *register_and_hold(void *blocked) {
    struct GC_stack_base base;
    CHECK_EQ(GC_get_stack_base(&base), GC_SUCCESS);
    CHECK((char *)base.mem_base > (char *)&base && !GC_thread_is_registered());
    CHECK_EQ(GC_register_my_thread(&base), GC_SUCCESS);
    CHECK(GC_thread_is_registered());
    CHECK_EQ(GC_register_my_thread(&base), GC_DUPLICATE);
    void *result = hold_while_blocked(blocked);
    CHECK_EQ(GC_unregister_my_thread(), GC_SUCCESS);
    CHECK(!GC_thread_is_registered());
    return result;
}

static void await_thread(void) {
    while (sem_wait(&ready))
        ;
}

TEST(frames_around_blocking_regions_are_roots) {
    GC_init();
    GC_allow_register_threads();
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, register_and_hold, (void *)become_active_again), 0);
    await_thread();
    check_fates();
    sem_post(&released);
    void *result;
    CHECK_EQ(pthread_join(thread, &result), 0);
    CHECK(result == &ready);
}

static void *register_again(struct GC_stack_base *base, void *result) {
    CHECK((char *)base->mem_base > (char *)&result);
    CHECK_EQ(GC_register_my_thread(base), GC_DUPLICATE);
    return result;
}

static void *return_block(void *unused) {
    CHECK(GC_call_with_stack_base(register_again, &unused) == &unused);
    return block_to_keep();
}

TEST(an_unjoined_result_stays_alive) {
    GC_init();
    CHECK(GC_thread_is_registered());
    pthread_t threads[8];
    for (size_t i = 0; i < 8; i++)
        CHECK_EQ(GC_pthread_create(&threads[i], NULL, return_block, NULL), 0);
    usleep(50000);
    check_fates();
    for (size_t i = 0; i < 8; i++)
        CHECK_EQ(GC_pthread_join(threads[i], NULL), 0);
}

static void *collect_on_release(void *unused) {
    wait_for_release(NULL);
    GC_gcollect();
    return unused;
}

TEST(no_cycle_runs_while_the_lock_is_held) {
    GC_init();
    pthread_t thread;
    CHECK_EQ(GC_pthread_create(&thread, NULL, collect_on_release, NULL), 0);
    await_thread();
    GC_alloc_lock();
    GC_word before = GC_get_gc_no();
    sem_post(&released);
    usleep(20000);
    CHECK_EQ(GC_get_gc_no(), before);
    GC_alloc_unlock();
    CHECK_EQ(GC_pthread_join(thread, NULL), 0);
    CHECK_EQ(GC_get_gc_no(), before + 1);
}

static size_t ticks;

static void *tick(void *unused) {
    sem_post(&ready);
    for (;;)
        __atomic_fetch_add(&ticks, 1, __ATOMIC_RELAXED);
    return unused;
}

static pthread_t start_ticking(void) {
    GC_init();
    pthread_t thread;
    CHECK_EQ(GC_pthread_create(&thread, NULL, tick, NULL), 0);
    await_thread();
    return thread;
}

TEST(the_world_can_be_stopped_and_started) {
    start_ticking();
    GC_stop_world_external();
    size_t before = __atomic_load_n(&ticks, __ATOMIC_RELAXED);
    usleep(20000);
    CHECK_EQ(__atomic_load_n(&ticks, __ATOMIC_RELAXED), before);
    GC_start_world_external();
    while (__atomic_load_n(&ticks, __ATOMIC_RELAXED) == before)
        usleep(100);
    check_fates();
}

static pthread_t ticker;
static size_t suspensions, resumptions;

static void count_thread_event(GC_EventType event, void *thread) {
    if ((pthread_t)thread == ticker)
        ++*(event == GC_EVENT_THREAD_SUSPENDED ? &suspensions : &resumptions);
}

TEST(thread_events_name_the_stopped_thread) {
    ticker = start_ticking();
    GC_set_on_thread_event(count_thread_event);
    CHECK(GC_get_on_thread_event() == count_thread_event);
    GC_gcollect();
    CHECK(suspensions == 1 && resumptions == 1);
}

TEST(signal_numbers_suit_sigaddset) {
    GC_set_suspend_signal(SIGUSR1);
    GC_init();
    CHECK_EQ(GC_get_suspend_signal(), SIGUSR1);
    sigset_t set;
    sigemptyset(&set);
    CHECK_EQ(sigaddset(&set, GC_get_thr_restart_signal()), 0);
}

static void *move_bottom(void *base) {
    GC_set_stackbottom(NULL, base);
    return NULL;
}

TEST(the_stack_bottom_can_be_read_and_moved) {
    GC_init();
    struct GC_stack_base base, moved = {__builtin_dwarf_cfa()};
    CHECK(GC_get_my_stackbottom(&base));
    CHECK(base.mem_base == GC_stackbottom && GC_stackbottom > (char *)&base);
    GC_call_with_alloc_lock(move_bottom, &moved);
    GC_get_my_stackbottom(&base);
    CHECK(base.mem_base == moved.mem_base);
    void *volatile block = block_to_keep();
    check_fates();
    keep_alive(block);
}

TEST(a_child_collects_after_a_bracketed_fork) {
    GC_set_handle_fork(-1);
    start_ticking();
    GC_atfork_prepare();
    pid_t child = fork();
    if (child == 0) {
        GC_atfork_child();
        GC_start_mark_threads();
        check_fates();
        _exit(0);
    }
    GC_atfork_parent();
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}
