/* Each call in cgc.h keeps its contract. */
#include "core/blocks.h"

#include <cgc/gc/gc_mark.h>
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *volatile root;

static void lose(size_t bytes) {
    for (size_t lost = 0; lost < bytes; lost += 256)
        new_block(256);
}

TEST(blocks_are_zeroed_and_aligned_also_when_reused) {
    for (int round = 0; round < 3; round++) {
        for (size_t size = 0; size < 2 * MIB; size += 1 + size / 8) {
            char *block = round == 2 ? GC_malloc_uncollectable(size) : GC_malloc(size);
            CHECK(block && is_filled(block, 0, size));
            CHECK_EQ((uintptr_t)block % 16, 0);
            CHECK_GE(GC_size(block), size);
            memset(block, STAMP, size);
        }
        GC_gcollect();
    }
}

TEST(base_finds_the_block_from_any_address_in_it) {
    for (size_t size = 1; size < 8 * MIB; size += 1 + size / 4) {
        char *block = GC_malloc_atomic(size);
        CHECK_EQ(GC_base(block), block);
        CHECK_EQ(GC_base(block + size / 2), block);
        CHECK_EQ(GC_base(block + size - 1), block);
    }
    int local;
    CHECK(!GC_base(&local) && !GC_base((void *)&root) && !GC_base(NULL));
}

TEST(base_does_not_read_a_block_that_may_be_protected) {
    size_t page = (size_t)getpagesize();
    char *collected = GC_malloc_atomic(page - 1), *plain = aligned_alloc(page, page);
    GC_free(GC_malloc_atomic(page - 1));
    CHECK(mprotect(collected, page, PROT_NONE) == 0 && mprotect(plain, page, PROT_NONE) == 0);
    CHECK(GC_base(collected + 8) == collected && GC_base(plain + 8) == plain);
}

static pthread_barrier_t barrier;

/* Its cache is left with slots that dead blocks had. */
static void *leave_cached_slots(void *unused) {
    for (int i = 0; i < 100000; i++)
        root = memset(GC_malloc(200), i % 2 ? STAMP : 1, 200);
    GC_free(root);
    root = NULL;
    scrub_stack();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void count_block(void *block, size_t size, void *count) {
    (void)block;
    *(size_t *)count += size == 208;
}

TEST(slots_in_another_threads_cache_are_not_enumerated) {
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start_thread(leave_cached_slots, NULL);
    pthread_barrier_wait(&barrier);
    root = GC_malloc(200);
    collect();
    size_t count = 0;
    GC_enumerate_reachable_objects_inner(count_block, &count);
    CHECK(count >= 1 && count <= 3); /* the thread's registers may hold one or two */
    pthread_barrier_wait(&barrier);
    join_thread(thread);
}

TEST(an_atomic_block_is_not_scanned) {
    root = GC_malloc_atomic(32);
    hidden_pointer child = new_block_in(root);
    collect();
    CHECK(GC_base(root));
    CHECK(!is_allocated(child));
}

TEST(an_uncollectable_block_and_its_children_live_until_it_is_freed) {
    hidden_pointer parent = hide(GC_malloc_uncollectable(32));
    hidden_pointer child = new_block_in(reveal(parent));
    collect();
    collect();
    CHECK(is_allocated(parent) && is_intact(child));
    GC_free(reveal(parent));
    collect();
    CHECK(!is_allocated(child));
}

TEST(realloc_keeps_contents_and_zeroes_the_rest) {
    char *block = GC_realloc(NULL, 1);
    for (size_t size = 1; size < 8 * MIB; size *= 3) {
        memset(block, STAMP, size);
        block = GC_realloc(block, 3 * size);
        CHECK(is_filled(block, STAMP, size) && is_filled(block + size, 0, 2 * size));
    }
    CHECK(is_filled(block = GC_realloc(block, 10), STAMP, 10));
    CHECK(!GC_realloc(block, 0));
}

TEST(realloc_keeps_the_kind) {
    root = GC_realloc(GC_malloc(16), 100 * KIB);
    check_is_root(root);

    root = GC_realloc(GC_malloc_atomic(16), 100 * KIB);
    hidden_pointer child = new_block_in(root);
    hidden_pointer uncollectable = hide(GC_realloc(GC_malloc_uncollectable(16), 100 * KIB));
    collect();
    CHECK(!is_allocated(child) && is_allocated(uncollectable));
}

TEST(free_makes_memory_available_without_a_collection) {
    GC_disable();
    GC_free(NULL);
    for (size_t size = 512; size <= 2 * MIB; size *= 8)
        for (size_t total = 0; total < 64 * MIB; total += size)
            GC_free(GC_malloc(size));
    CHECK_LE(GC_get_heap_size(), 16 * MIB);
}

/* Enough to overflow a thread's cache, and each is freed with the only pointer to a child in it. */
TEST(freed_blocks_keep_nothing_and_come_back_zeroed_and_once) {
    enum { COUNT = 1000, SIZE = 40 };
    static void **blocks[COUNT];
    static hidden_pointer children[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        children[i] = new_block_in((blocks[i] = GC_malloc(SIZE)) + 1);
    for (size_t i = 0; i < COUNT; i++)
        GC_free(blocks[i]);
    collect();
    for (size_t i = 0; i < COUNT; i++)
        CHECK(!GC_base(blocks[i]) && !is_allocated(children[i]));
    for (size_t i = 0; i < 10 * (size_t)COUNT; i++) {
        char *block = GC_malloc(SIZE);
        CHECK(is_filled(block, 0, SIZE));
        blocks[i % COUNT] = memset(block, STAMP, SIZE);
    }
    for (size_t i = 0; i < COUNT; i++)
        CHECK(is_filled(blocks[i], STAMP, SIZE));
}

TEST(realloc_in_place_zeroes_what_it_cut_off) {
    char *block = memset(GC_malloc(1000), STAMP, 1000);
    CHECK_EQ(GC_realloc(block, 900), block);
    CHECK_EQ(GC_realloc(block, 1000), block);
    CHECK(is_filled(block, STAMP, 900) && is_filled(block + 900, 0, 100));
}

TEST(strdup_copies) {
    const char *text = "a string";
    char *copy = GC_strdup(text);
    CHECK(GC_base(copy) == copy && strcmp(copy, text) == 0);
    CHECK(!GC_strdup(NULL));
}

TEST(impossible_sizes_fail_with_enomem) {
    static volatile size_t too_large = SIZE_MAX;
    void *(*const allocators[])(size_t) = {GC_malloc, GC_malloc_atomic, GC_malloc_uncollectable};
    for (int i = 0; i < 3; i++) {
        errno = 0;
        CHECK(!allocators[i](too_large) && errno == ENOMEM);
    }
    hidden_pointer block = new_block_in(&root);
    CHECK(!GC_realloc(root, too_large) && is_intact(block));
}

TEST(init_may_be_called_at_any_time) {
    hidden_pointer block = new_block_in(&root);
    GC_INIT();
    GC_init();
    collect();
    CHECK(is_intact(block));
}

TEST(disabling_nests) {
    GC_init();
    unsigned long cycles = GC_get_gc_no();
    GC_disable();
    GC_disable();
    GC_enable();
    lose(64 * MIB);
    GC_gcollect();
    CHECK_EQ(GC_get_gc_no(), cycles);
    GC_enable();
    collect();
}

TEST(garbage_is_collected_without_being_asked) {
    lose(512 * MIB);
    CHECK_GE(GC_get_gc_no(), 2);
    CHECK_LE(peak_resident_bytes(), 64 * MIB);
}

static unsigned long cycles_with_divisor(unsigned long divisor) {
    GC_set_free_space_divisor(divisor);
    CHECK_EQ(GC_get_free_space_divisor(), divisor);
    GC_gcollect();
    unsigned long before = GC_get_gc_no();
    lose(256 * MIB);
    return GC_get_gc_no() - before;
}

TEST(a_larger_divisor_collects_more_often) {
    CHECK_EQ(GC_get_free_space_divisor(), 3);
    for (size_t live = 0; live < 32 * MIB; live += KIB) {
        void **node = GC_malloc(KIB);
        *node = root;
        root = node;
    }
    unsigned long often = cycles_with_divisor(8);
    CHECK_GE(often, 2 * cycles_with_divisor(1));
}

TEST(statistics_follow_the_heap) {
    root = GC_malloc(8 * MIB);
    collect();
    struct cgc_stats before = current_stats();
    CHECK_GE(before.live_bytes, 8 * MIB);
    CHECK_GE(before.used_bytes, before.live_bytes);
    CHECK_GE(before.heap_bytes, before.used_bytes);
    CHECK_EQ(before.collections, GC_get_gc_no());
    CHECK_LE(GC_get_free_bytes() + 8 * MIB, GC_get_heap_size());
    CHECK_LE(GC_get_bytes_since_gc(), 64 * KIB);

    size_t total = GC_get_total_bytes();
    GC_disable();
    lose(4 * MIB);
    CHECK_GE(GC_get_bytes_since_gc(), 3 * MIB);
    CHECK_GE(GC_get_total_bytes(), total + 3 * MIB);
    GC_enable();
    collect();

    struct cgc_stats after = current_stats();
    CHECK_GE(after.allocated_bytes, before.allocated_bytes + 3 * MIB);
    CHECK_GE(after.reclaimed_bytes, before.reclaimed_bytes + 3 * MIB);
    CHECK_THAT(after.pause_total_ns, >, before.pause_total_ns);
    CHECK(after.pause_longest_ns > 0 && after.pause_longest_ns <= after.pause_total_ns);
}

TEST(statistics_fill_only_the_size_given) {
    struct cgc_stats stats = {.heap_bytes = 1};
    collect();
    cgc_get_stats(&stats, sizeof stats.collections);
    CHECK(stats.collections == GC_get_gc_no() && stats.heap_bytes == 1);
}

TEST(the_dump_shows_size_classes_in_use) {
    root = GC_malloc(40);
    struct check_outcome dump;
    check_capture(GC_dump, &dump);
    CHECK_EQ(dump.status, 0);
    CHECK(strstr(dump.errors, " 48 "));
}

static void *exit_with(void *result) {
    GC_pthread_exit(result);
}

static void *wait_for_cancellation(void *unused) {
    for (;;)
        pthread_testcancel();
    return unused;
}

TEST(substituted_names_are_the_plain_calls) {
    pthread_t thread;
    void *result;
    CHECK_EQ(GC_pthread_create(&thread, NULL, exit_with, &result), 0);
    CHECK(GC_pthread_join(thread, &result) == 0 && result == &result);
    CHECK_EQ(GC_pthread_create(&thread, NULL, wait_for_cancellation, NULL), 0);
    CHECK_EQ(GC_pthread_cancel(thread), 0);
    CHECK(GC_pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    CHECK_EQ(GC_pthread_detach(start_thread(exit_with, NULL)), 0);

    sigset_t mask;
    sigfillset(&mask);
    CHECK_EQ(GC_pthread_sigmask(SIG_BLOCK, &mask, NULL), 0);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    CHECK(sigismember(&mask, SIGUSR1));
    CHECK(dlsym(GC_dlopen("libm.so.6", RTLD_NOW), "cos"));
}

TEST(slots_that_wait_in_a_cache_are_no_blocks) {
    enum { COUNT = 5000, SIZE = 40 };
    static char *made[COUNT];
    size_t neighbours = 0;
    for (size_t i = 0; i < COUNT; i++)
        made[i] = GC_malloc_atomic(SIZE);
    /* The heap is new, so slots are handed out in order. */
    for (size_t i = 1; i < COUNT; i++)
        neighbours += made[i] == made[i - 1] + GC_size(made[i]);
    CHECK(neighbours > COUNT / 2);
    for (size_t i = 0; i < 300; i++) {
        char *block = GC_malloc_atomic(SIZE);
        CHECK(GC_base(block) == block && !GC_base(block + 64 * GC_size(block)));
    }
}
