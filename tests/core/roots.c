/* Every kind of root keeps a block alive, and nothing else does. Built at -O0 and at -O2. */
#include "core/blocks.h"

#include <stdlib.h>
#include <sys/mman.h>

static void *volatile root;

static void *map_page(int sharing) {
    void *page = mmap(NULL, 4 * KIB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

TEST(global_variables) {
    static void *volatile initialised = (void *)&root;
    check_is_root(&root);
    check_is_root(&initialised);
}

TEST(a_local_variable) {
    void *volatile local;
    check_is_root(&local);
}

TEST(a_thread_local_variable) {
    static __thread void *volatile variable;
    check_is_root(&variable);
}

TEST(a_private_mapping) {
    check_is_root(map_page(MAP_PRIVATE));
}

TEST(malloc_blocks) {
    for (size_t size = 8; size <= 16 * MIB; size *= 8) {
        void **block = calloc(1, size);
        check_is_root(&block[size / sizeof *block - 1]);
    }
}

TEST(the_last_word_of_live_blocks) {
    for (size_t size = 8; size <= 16 * MIB; size *= 8) {
        root = GC_malloc(size);
        keep_alive(GC_malloc(size)); /* on AArch64, the last word also keeps the next block */
        check_is_root((void **)((char *)root + size) - 1);
    }
}

TEST(a_freed_malloc_block_is_no_root) {
    void **holder = calloc(4, sizeof *holder);
    hidden_pointer block = new_block_in(&holder[2]);
    free(holder);
    collect();
    CHECK(!is_allocated(block));
}

TEST(added_roots_count_until_removed) {
    void **shared = map_page(MAP_SHARED);
    GC_add_roots(shared, shared + 8);
    check_is_root(&shared[7]);
    hidden_pointer block = new_block_in(shared);
    GC_remove_roots(shared, shared + 8);
    collect();
    CHECK(!is_allocated(block));
}

TEST(interior_and_one_past_the_end_pointers) {
    for (size_t size = BLOCK_SIZE; size <= 4 * MIB; size *= 2) {
        const size_t offsets[] = {1, size / 2, size - 1, size};
        hidden_pointer block = new_block(size);
        for (int i = 0; i < 4; i++) {
            store(&root, block, offsets[i]);
            collect();
            CHECK(is_intact(block));
        }
        root = NULL;
        collect();
        CHECK(!is_allocated(block));
    }
}

TEST(a_cycle_is_reclaimed) {
    hidden_pointer first = new_block_in(&root);
    hidden_pointer second = new_block_in(reveal(first));
    store(reveal(second), first, 0);
    collect();
    CHECK(is_allocated(first) && is_allocated(second));
    root = NULL;
    collect();
    CHECK(!is_allocated(first) && !is_allocated(second));
}

/* The next two do not wipe the stack: leaving dead frames out is the collector's job. */

TEST(an_overwritten_pointer_is_no_root) {
    void *volatile local = GC_malloc(BLOCK_SIZE);
    hidden_pointer block = hide(local);
    local = NULL;
    GC_gcollect();
    CHECK(!is_allocated(block));
}

static NOINLINE hidden_pointer fill_a_frame_and_return(void) {
    enum { COPIES = 1024 };
    void *volatile copies[COPIES];
    copies[0] = GC_malloc(BLOCK_SIZE);
    for (int i = 1; i < COPIES; i++)
        copies[i] = copies[0];
    return hide(copies[0]);
}

TEST(a_frame_that_has_returned_is_no_root) {
    hidden_pointer block = fill_a_frame_and_return();
    GC_gcollect();
    CHECK(!is_allocated(block));
}

#ifdef __x86_64__
#define FOR_EACH_SAVED_REGISTER(check) \
    check("rbx") check("r12") check("r13") check("r14") check("r15")
#define INVERT "not %0"
#else
#define FOR_EACH_SAVED_REGISTER(check) check("x19") check("x22") check("x25") check("x28")
#define INVERT "mvn %0, %0"
#endif

/* The address exists only between the two inversions, and only in the named register. */
#define CHECK_REGISTER(name)                                   \
    {                                                          \
        volatile hidden_pointer block = new_block(BLOCK_SIZE); \
        scrub_stack();                                         \
        register uintptr_t held __asm__(name) = block;         \
        __asm__ volatile(INVERT : "+r"(held) : : "memory");    \
        GC_gcollect();                                         \
        __asm__ volatile(INVERT : "+r"(held) : : "memory");    \
        CHECK(is_intact(block));                               \
        collect();                                             \
        CHECK(!is_allocated(block));                           \
    }

TEST(a_pointer_only_in_a_register) {
    FOR_EACH_SAVED_REGISTER(CHECK_REGISTER);
}

#ifdef __aarch64__
TEST(a_local_pointer_that_the_compiler_has_moved_back) {
    for (size_t bias = 1; bias <= 32; bias *= 2) {
        volatile hidden_pointer block = new_block(BLOCK_SIZE);
        void *volatile biased;
        store(&biased, block, -bias);
        collect();
        CHECK(is_intact(block));
        biased = NULL;
        collect();
        CHECK(!is_allocated(block));
    }
}
#endif

static volatile int spinning;

static void *spin_with_block_in_register(void *hidden) {
    __asm__ volatile(INVERT : "+r"(hidden) : : "memory");
    for (spinning = 1; spinning;)
        keep_alive(hidden);
    return NULL;
}

TEST(a_pointer_only_in_a_register_of_another_thread) {
    hidden_pointer block = new_block(BLOCK_SIZE);
    pthread_t thread = start_thread(spin_with_block_in_register, (void *)block);
    while (!spinning)
        sched_yield();
    collect();
    CHECK(is_intact(block));
    spinning = 0;
    join_thread(thread);
}

TEST(a_mapping_that_has_only_changed_its_protection) {
    char *pages = mmap(NULL, 192 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + 64 * KIB, 64 * KIB, PROT_READ) == 0);
    collect();
    collect();
    CHECK(mprotect(pages + 64 * KIB, 64 * KIB, PROT_READ | PROT_WRITE) == 0);
    check_is_root((void **)(pages + 64 * KIB));
}
