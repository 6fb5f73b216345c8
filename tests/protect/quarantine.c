/* A freed block is not handed out while anything points to it, and is released once nothing does.
 */
#include <cgc.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "support/check.h"
#include "support/memory.h"

#define PROTECTED(name) TEST_WITH(name, "CGC_MODE=protect")

enum { FILL = 0x5a, SIZE = 200, DISCARDED = 1 << 20 };

static void *volatile root;

static NOINLINE void scan(void) {
    scrub_stack();
    malloc_trim(SIZE_MAX / 2);
}

static NOINLINE hidden_pointer new_block(size_t size) {
    return hide(memset(malloc(size), FILL, size < MIB ? size : MIB));
}

static NOINLINE void free_hidden(hidden_pointer block) {
    free(reveal(block));
}

static NOINLINE hidden_pointer freed_block(size_t size) {
    hidden_pointer block = new_block(size);
    free_hidden(block);
    return block;
}

static NOINLINE void store(void *volatile *place, hidden_pointer block, size_t offset) {
    *place = (char *)reveal(block) + offset;
}

static NOINLINE bool is_held(hidden_pointer block) {
    return malloc_usable_size(reveal(block)) > 0;
}

static NOINLINE bool reads_as(hidden_pointer block, int byte, size_t size) {
    return is_filled(reveal(block), byte, size);
}

/* Also shows that the scan released a twin that nothing pointed to. */
static NOINLINE void check_held(hidden_pointer block, size_t size) {
    hidden_pointer twin = freed_block(size);
    scan();
    CHECK(!is_held(twin));
    CHECK(is_held(block));
}

static NOINLINE void check_released(hidden_pointer block) {
    scan();
    CHECK(!is_held(block));
}

static NOINLINE void check_never_handed_out(hidden_pointer block, size_t size) {
    for (size_t i = 0; i < 3 + 64 * KIB / (size + 64); i++)
        CHECK(freed_block(size) != block);
}

static void check_protects(void *volatile *place) {
    hidden_pointer block = freed_block(SIZE);
    store(place, block, 0);
    check_held(block, SIZE);
    *place = NULL;
    check_released(block);
}

PROTECTED(every_size_from_its_first_byte_and_its_last) {
    for (size_t size = 1; size < 130 * MIB; size += size / 4 + 1) {
        size_t asked = size < 100 * MIB ? size : 100 * MIB;
        hidden_pointer block = freed_block(asked);
        for (int last = 0; last < 2; last++) {
            store(&root, block, last ? asked - 1 : 0);
            check_held(block, asked);
            check_never_handed_out(block, asked);
        }
        root = NULL;
        check_released(block);
    }
}

static void *map_page(int sharing) {
    return mmap(NULL, 4 * KIB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
}

PROTECTED(variables_mappings_and_blocks_of_every_kind_are_roots) {
    static __thread void *volatile thread_local;
    void *volatile local;
    check_protects(&root);
    check_protects(&local);
    check_protects(&thread_local);
    check_protects(map_page(MAP_PRIVATE));
    check_protects(map_page(MAP_SHARED));
    check_protects(GC_malloc(8));
    check_protects(GC_malloc_atomic(8));
    for (size_t size = 8; size <= 64 * MIB; size *= 8) {
        void **block = calloc(1, size);
        check_protects(&block[size / sizeof *block - 1]);
    }
}

PROTECTED(a_mapping_made_read_only_is_a_root) {
    void **page = map_page(MAP_PRIVATE);
    hidden_pointer block = freed_block(SIZE);
    store(page, block, 0);
    CHECK_EQ(mprotect(page, 4 * KIB, PROT_READ), 0);
    check_held(block, SIZE);
    munmap(page, 4 * KIB);
    check_released(block);
}

static NOINLINE void watch(int poller, int watched, hidden_pointer block) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = reveal(block)};
    CHECK_EQ(epoll_ctl(poller, EPOLL_CTL_ADD, watched, &event), 0);
}

PROTECTED(epoll_data_is_a_root) {
    int poller = epoll_create1(0), watched = eventfd(0, 0);
    hidden_pointer block = freed_block(SIZE);
    watch(poller, watched, block);
    check_held(block, SIZE);
    CHECK_EQ(epoll_ctl(poller, EPOLL_CTL_DEL, watched, NULL), 0);
    check_released(block);
}

static volatile int spinning;

static void *hold_in_register(void *hidden) {
    void *pointer = reveal((hidden_pointer)hidden);
    for (spinning = 1; spinning;)
        keep_alive(pointer);
    return NULL;
}

PROTECTED(another_thread_is_a_root) {
    hidden_pointer block = freed_block(SIZE);
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, hold_in_register, (void *)block), 0);
    while (!spinning)
        sched_yield();
    check_held(block, SIZE);
    spinning = 0;
    pthread_join(thread, NULL);
    check_released(block);
}

PROTECTED(a_lost_block_is_never_reclaimed_and_is_a_root) {
    hidden_pointer lost = new_block(SIZE), block = freed_block(SIZE);
    store(reveal(lost), block, 0);
    for (int i = 0; i < 4; i++)
        check_held(block, SIZE);
    CHECK(is_held(lost));
}

PROTECTED(a_pointer_in_a_freed_block_is_as_safe_as_the_first) {
    hidden_pointer first = freed_block(SIZE), second = freed_block(SIZE);
    store(&root, first, 0);
    store(reveal(first), second, 0);
    store(reveal(second), first, 0);
    check_held(second, SIZE);
    root = NULL;
    check_released(first);
    CHECK(!is_held(second));
}

PROTECTED(a_dangling_read_sees_the_old_contents_or_zeros_if_the_block_is_large) {
    for (size_t size = 1; size <= MIB; size *= 4) {
        hidden_pointer block = freed_block(size);
        store(&root, block, 0);
        check_held(block, size);
        check_held(block, size);
        CHECK(reads_as(block, size < DISCARDED ? FILL : 0, size));
    }
}

PROTECTED(dangling_writes_reach_neither_the_allocator_nor_a_new_block) {
    for (size_t size = 8; size <= MIB; size *= 2) {
        root = malloc(size);
        free(root);
        for (int i = 0; i < 40; i++) {
            void *fresh = calloc(1, size);
            memset(root, 0xff, size);
            CHECK(is_filled(fresh, 0, size));
            free(fresh);
        }
    }
}

static NOINLINE hidden_pointer resized(hidden_pointer block, size_t size) {
    return hide(realloc(reveal(block), size));
}

PROTECTED(realloc_quarantines_what_it_leaves) {
    const size_t sizes[][2] = {{24, 4000}, {4000, 24}, {100 * KIB, 50}, {8 * MIB, 100 * KIB}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        hidden_pointer block = new_block(sizes[i][0]);
        store(&root, block, sizes[i][0] - 1);
        hidden_pointer moved = resized(block, sizes[i][1]);
        CHECK(moved != block && reads_as(moved, FILL, 24));
        check_held(block, sizes[i][0]);
        root = NULL;
        check_released(block);
    }
}

PROTECTED(shrinking_in_place_gives_up_nothing) {
    char *block = malloc(8 * MIB);
    CHECK_EQ(realloc(block, 5 * MIB), block);
    CHECK_GE(malloc_usable_size(block), 8 * MIB);
}

PROTECTED(a_large_block_gives_its_pages_back_at_once) {
    root = memset(malloc(32 * MIB), FILL, 32 * MIB);
    size_t before = resident_bytes();
    free(root);
    CHECK_LE(resident_bytes(), before - 31 * MIB);
}

PROTECTED(freeing_two_gibibytes_takes_little_memory) {
    for (size_t freed = 0, size = 1; freed < 2 * GIB; freed += size) {
        size = size < 1200 * KIB ? size + size / 8 + 1 : 1;
        freed_block(size);
    }
    CHECK_LE(peak_resident_bytes(), 32 * MIB);
}

PROTECTED(a_stale_pointer_into_a_queue_does_not_hold_every_later_node) {
    void **node = root = calloc(1, KIB);
    for (size_t freed = 0; freed < 256 * MIB; freed += KIB) {
        *node = calloc(1, KIB);
        free(node);
        node = *node; /* a use after free, which must go on working */
    }
    CHECK_LE(peak_resident_bytes(), 48 * MIB);
}

/* From then on, scans zero the blocks that they keep. */
static NOINLINE void hold_a_long_chain(void) {
    void **node = root = calloc(1, KIB);
    for (int i = 0; i < 8000; i++) {
        void **next = *node = calloc(1, KIB);
        free(node);
        node = next;
    }
    scan();
    root = NULL;
}

PROTECTED(a_block_that_is_kept_but_not_traced_is_zeroed) {
    hold_a_long_chain();
    for (size_t size = SIZE; size <= MIB; size *= 16) {
        hidden_pointer first = freed_block(size), second = freed_block(size);
        store(&root, first, 0);
        store(reveal(first), second, 0);
        check_held(first, size);
        CHECK(reads_as(first, 0, size));
        CHECK(!is_held(second));
    }
}

PROTECTED(a_block_in_a_local_variable_is_spared_once) {
    hold_a_long_chain();
    void *volatile local;
    hidden_pointer first = freed_block(SIZE), second = freed_block(SIZE);
    store(&local, first, 0);
    store(reveal(first), second, 0);
    check_held(second, SIZE);
    CHECK(reads_as(second, FILL, SIZE));
    check_released(second);
    CHECK(is_held(first) && reads_as(first, 0, SIZE));
}

TEST_WITH(quarantine_is_emptied_before_memory_runs_out, "CGC_MODE=protect CGC_HEAP_LIMIT=16M") {
    for (int i = 0; i < 50; i++)
        freed_block(4 * MIB);
}

enum { SHARED_SLOTS = 64, THREADS = 4 };
static uintptr_t *shared[SHARED_SLOTS];

/* Reads blocks that other threads are freeing. Each holds its serial number twice. */
static void *race(void *seed) {
    unsigned state = (unsigned)(uintptr_t)seed;
    for (uintptr_t serial = 1; serial < 100000; serial++) {
        uintptr_t *seen = __atomic_load_n(&shared[rand_r(&state) % SHARED_SLOTS], __ATOMIC_ACQUIRE);
        uintptr_t before = seen ? seen[0] : 0, *fresh = malloc(16 + rand_r(&state) % 100);
        fresh[0] = fresh[1] = serial;
        free(__atomic_exchange_n(&shared[rand_r(&state) % SHARED_SLOTS], fresh, __ATOMIC_ACQ_REL));
        CHECK(!seen || (seen[0] == before && seen[1] == before));
    }
    return NULL;
}

TEST_WITH(threads_may_read_what_others_free, "CGC_MODE=protect CGC_STRESS=256K") {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, race, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK_GE(GC_get_gc_no(), 10);
}
