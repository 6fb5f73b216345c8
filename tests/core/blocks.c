/* Makes and inspects blocks without leaving their addresses where the collector looks. */
#include "core/blocks.h"

#include <string.h>

NOINLINE hidden_pointer new_block(size_t size) {
    void *block = GC_malloc(size);
    CHECK(block);
    return hide(memset(block, STAMP, size));
}

void store(void *volatile *slot, hidden_pointer block, size_t offset) {
    *slot = (char *)reveal(block) + offset;
}

NOINLINE hidden_pointer new_block_in(void *volatile *slot) {
    void *block = GC_malloc(BLOCK_SIZE);
    CHECK(block);
    *slot = memset(block, STAMP, BLOCK_SIZE);
    return hide(block);
}

NOINLINE bool is_allocated(hidden_pointer block) {
    return GC_base(reveal(block)) != NULL;
}

NOINLINE bool is_intact(hidden_pointer block) {
    return is_allocated(block) && is_filled(reveal(block), STAMP, BLOCK_SIZE);
}

void await_cycle(void) {
    for (unsigned long cycles = GC_get_gc_no(); GC_get_gc_no() == cycles;)
        keep_alive(GC_malloc_atomic(1000));
}

NOINLINE void collect_from_here(void) {
    /* A size that no test uses, so that the twin cannot take the place of a block under test. */
    hidden_pointer twin = new_block(1500);
    unsigned long cycles = GC_get_gc_no();
    scrub_stack();
    GC_gcollect();
    CHECK_THAT(GC_get_gc_no(), >, cycles);
    CHECK(!is_allocated(twin));
}

void check_is_root(void *volatile *slot) {
    hidden_pointer block = new_block_in(slot);
    collect();
    CHECK(is_intact(block));
    *slot = NULL;
    collect();
    CHECK(!is_allocated(block));
}

struct cgc_stats current_stats(void) {
    struct cgc_stats stats;
    cgc_get_stats(&stats, sizeof stats);
    return stats;
}
