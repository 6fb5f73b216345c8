/* Threads need no registration, and a process may fork at any moment. */
#include "core/blocks.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static atomic_bool finished;

static void *hold_blocks_across_a_cycle(void *unused) {
    static __thread void *volatile thread_local_slot;
    void *volatile stack_slot;
    hidden_pointer on_stack = new_block_in(&stack_slot);
    hidden_pointer in_thread_local = new_block_in(&thread_local_slot);
    scrub_stack();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    CHECK(is_intact(on_stack) && is_intact(in_thread_local));
    return unused;
}

TEST(hundreds_of_threads_keep_their_blocks) {
    enum { COUNT = 300 };
    pthread_t threads[COUNT];
    pthread_barrier_init(&barrier, NULL, COUNT + 1);
    for (int i = 0; i < COUNT; i++)
        threads[i] = start_thread(hold_blocks_across_a_cycle, NULL);
    pthread_barrier_wait(&barrier);
    collect();
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < COUNT; i++)
        join_thread(threads[i]);
}

enum { MARKED = 200 };
static void *volatile marked[MARKED];
static hidden_pointer dropped[MARKED];

static void *collect_and_drop_blocks(void *unused) {
    for (size_t i = 0; i < MARKED; i++)
        dropped[i] = new_block_in(&marked[i]);
    collect();
    for (size_t i = 0; i < MARKED; i++)
        marked[i] = NULL;
    scrub_stack();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

TEST(a_thread_that_has_marked_blocks_does_not_keep_them_in_its_registers) {
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start_thread(collect_and_drop_blocks, NULL);
    pthread_barrier_wait(&barrier);
    collect();
    for (size_t i = 0; i < MARKED; i++)
        CHECK(!is_allocated(dropped[i]));
    pthread_barrier_wait(&barrier);
    join_thread(thread);
}

static void *use_many_size_classes(void *unused) {
    for (size_t size = 16; size < 64 * KIB; size += size / 2) {
        void *block = memset(malloc(size), 1, size);
        void *collected = memset(GC_malloc(size), 2, size);
        CHECK(is_filled(block, 1, size) && is_filled(collected, 2, size));
        free(block);
    }
    return unused;
}

TEST(finished_threads_leave_no_memory_behind) {
    for (int i = 0; i < 2000; i++)
        join_thread(start_thread(use_many_size_classes, NULL));
    CHECK_LE(peak_resident_bytes(), 64 * MIB);
}

enum { BATCH = 10000, BATCHES = 200 };
static void *batch[BATCH];

static void *free_batches(void *unused) {
    for (int round = 0; round < BATCHES; round++) {
        pthread_barrier_wait(&barrier);
        for (int i = 0; i < BATCH; i++) {
            CHECK(is_filled(batch[i], i, 100));
            free(batch[i]);
        }
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

TEST(blocks_freed_by_another_thread_are_reused) {
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t consumer = start_thread(free_batches, NULL);
    for (int round = 0; round < BATCHES; round++) {
        for (int i = 0; i < BATCH; i++)
            batch[i] = memset(malloc(100), i, 100);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    join_thread(consumer);
    CHECK_LE(peak_resident_bytes(), 32 * MIB);
}

static void *allocate_until_finished(void *unused) {
    while (!finished)
        use_many_size_classes(NULL);
    return unused;
}

TEST(a_child_forked_amid_allocation_can_collect) {
    static void *volatile root;
    hidden_pointer inherited = new_block_in(&root);
    pthread_t first = start_thread(allocate_until_finished, NULL);
    pthread_t second = start_thread(allocate_until_finished, NULL);
    for (int i = 0; i < 50; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            join_thread(start_thread(use_many_size_classes, NULL));
            unsigned long cycles = GC_get_gc_no();
            size_t reclaimed = current_stats().reclaimed_bytes;
            GC_gcollect();
            use_many_size_classes(NULL);
            GC_gcollect();
            CHECK(GC_get_gc_no() > cycles && current_stats().reclaimed_bytes > reclaimed);
            _exit(!is_intact(inherited));
        }
        int status;
        CHECK_EQ(waitpid(child, &status, 0), child);
        CHECK_EQ(status, 0);
    }
    finished = true;
    join_thread(first);
    join_thread(second);
}
