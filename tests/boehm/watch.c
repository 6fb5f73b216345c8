/* Follows the fate of blocks through weak links that hold hidden pointers. */
#include "boehm/watch.h"

#include <string.h>

enum { MOST_WATCHED = 1 << 16, PATTERN = 0x5a };

struct watch_list {
    size_t count;
    GC_hidden_pointer links[MOST_WATCHED];
};

static struct watch_list kept, lost;

static void *watched_block(struct watch_list *list) {
    size_t index = __atomic_fetch_add(&list->count, 1, __ATOMIC_RELAXED);
    CHECK(index < MOST_WATCHED);
    void *block = memset(GC_malloc_atomic(WATCHED_SIZE), PATTERN, WATCHED_SIZE);
    list->links[index] = GC_HIDE_POINTER(block);
    CHECK_EQ(GC_general_register_disappearing_link((void **)&list->links[index], block),
             GC_SUCCESS);
    return block;
}

void *block_to_keep(void) {
    return watched_block(&kept);
}

void *block_to_lose(void) {
    return watched_block(&lost);
}

NOINLINE void set_up(void (*setup)(void)) {
    GC_init();
    setup();
    scrub_stack();
}

void collect(void) {
    scrub_stack();
    GC_gcollect();
}

static void lose_twins(void) {
    FOR_GROUP(i) block_to_lose();
}

void check_fates(void) {
    set_up(lose_twins);
    collect();
    size_t stragglers = 0;
    for (size_t i = 0; i < lost.count; i++)
        stragglers += lost.links[i] != 0;
    CHECK_LE(stragglers, STRAGGLERS);
    for (size_t i = 0; i < 4 * lost.count; i++)
        memset(GC_malloc_atomic(WATCHED_SIZE), 0, WATCHED_SIZE);
    for (size_t i = 0; i < kept.count; i++) {
        CHECK(kept.links[i]);
        CHECK(is_filled(GC_REVEAL_POINTER(kept.links[i]), PATTERN, WATCHED_SIZE));
    }
}

void count_call(void *block, void *counter) {
    (void)block;
    __atomic_fetch_add((size_t *)counter, 1, __ATOMIC_RELAXED);
}

void churn(size_t bytes) {
    for (size_t done = 0; done < bytes; done += 64)
        keep_alive(GC_malloc(60));
}
