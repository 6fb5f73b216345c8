/* Blocks whose fate can be checked, and forced cycles. */
#include "hazards/hazard.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FILL = 0x5a, CHILD_BYTES = 96, TWIN_COUNT = 128 };

void end_start_up(void) {
    free(malloc(1));
    run_cycle();
}

void run_cycle(void) {
    scrub_stack();
    cgc_collect_malloc();
}

NOINLINE hidden_pointer new_block(void) {
    void **block = memset(malloc(BLOCK_BYTES), FILL, BLOCK_BYTES);
    block[0] = memset(malloc(CHILD_BYTES), FILL, CHILD_BYTES);
    return hide(block);
}

NOINLINE bool is_allocated(hidden_pointer block) {
    return GC_base(reveal(block)) == reveal(block);
}

NOINLINE void check_intact(hidden_pointer hidden) {
    CHECK(is_allocated(hidden));
    void **block = reveal(hidden);
    CHECK(is_filled(block + 1, FILL, BLOCK_BYTES - sizeof *block));
    CHECK(is_allocated(hide(block[0])));
    CHECK(is_filled(block[0], FILL, CHILD_BYTES));
}

/* A twin may be kept by a stale word in any thread's dead frames, and so may its neighbour. Such
   words come in runs, so the twins must far outnumber a run. */
bool lost_blocks_are_reclaimed(void) {
    hidden_pointer twins[TWIN_COUNT];
    for (int i = 0; i < TWIN_COUNT; i++)
        twins[i] = new_block();
    for (int cycle = 0; cycle < 3; cycle++)
        run_cycle();
    int reclaimed = 0;
    for (int i = 0; i < TWIN_COUNT; i++)
        reclaimed += !is_allocated(twins[i]);
    CHECK(reclaimed == 0 || reclaimed >= TWIN_COUNT * 3 / 4);
    return reclaimed;
}

void check_survives(hidden_pointer block) {
    CHECK(lost_blocks_are_reclaimed());
    check_intact(block);
}

void check_leak_levels_off(void) {
    for (size_t lost = 0, size = 64; lost < GIB; lost += size, size = 64 + (size * 5 + 17) % 4000)
        keep_alive(memset(malloc(size), FILL, size));
    CHECK_LE(peak_resident_bytes(), 256 * MIB);
}

static atomic_bool collecting;
static atomic_uint cycles_run;
static pthread_t collector;

static void *collect_constantly(void *unused) {
    while (collecting) {
        cgc_collect_malloc();
        cycles_run++;
        usleep(100); /* or on few cores the others would only ever run the stop handler */
    }
    return unused;
}

void start_constant_collection(void) {
    collecting = true;
    collector = start_thread(collect_constantly, NULL);
    await_cycles(1);
}

void stop_constant_collection(void) {
    collecting = false;
    join_thread(collector);
}

void await_cycles(unsigned count) {
    for (unsigned first = cycles_run; cycles_run - first <= count;)
        usleep(500);
}

void drop_privileges(void) {
    enum { NOBODY = 65534 };
    if (setuid(NOBODY))
        check_skip("needs root");
}

void *open_plugin(const char *name, int flags) {
    char path[4096];
    snprintf(path, sizeof path, "$ORIGIN/%s", name);
    void *plugin = dlopen(path, RTLD_NOW | flags);
    if (!plugin)
        FAIL("%s", dlerror());
    return plugin;
}
