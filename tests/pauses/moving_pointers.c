/* Between the slices of a cycle, the only pointer to a block moves from where the marker has not
   been yet to where it has. The block must survive, wherever that is and whoever wrote it there. */
#include "pauses/ballast.h"

#include <cgc/gc/gc_mark.h>
#include <cgc/gc/gc_typed.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define IN_SLICES "CGC_PAUSE_MS=1 CGC_STRESS=16K"
#define SLOTS_SIZE (TOKENS * sizeof(void *))
#define LARGE_SIZE MIB

enum { TOKENS = 256, TOKEN_SIZE = 600, TWINS = 32, LINKS = 200000, CYCLES = 6 };

static void *volatile *volatile slots;
static hidden_pointer far_slots, tokens[TOKENS], twins[TWINS];
static void *(*allocate)(size_t) = GC_malloc;
static void (*between_slices)(void);

static void store_plainly(void *volatile *slot, void *pointer) {
    *slot = pointer;
}

static void (*store_near)(void *volatile *slot, void *pointer) = store_plainly;

static NOINLINE void make_tokens_and_twins(void) {
    void **far = reveal(far_slots);
    for (int i = 0; i < TOKENS; i++) {
        tokens[i] = hide(far[i] = memset(allocate(TOKEN_SIZE), STAMP, TOKEN_SIZE));
        /* A pointer to a malloc block would also keep the one just before it. */
        keep_alive(allocate(TOKEN_SIZE));
    }
    for (int i = 0; i < TWINS; i++)
        twins[i] = hide(allocate(TWIN_SIZE));
}

static NOINLINE void move_some_tokens(unsigned *seed) {
    void **far = reveal(far_slots);
    for (int moves = 0; moves < TOKENS / 8; moves++) {
        int i = rand_r(seed) % TOKENS;
        void *was_far = far[i];
        far[i] = slots[i];
        store_near(&slots[i], was_far);
    }
}

static void check_moves(void) {
    require_tracking();
    cgc_collect_malloc();
    far_slots = add_ballast(allocate, LINKS, SLOTS_SIZE);
    make_tokens_and_twins();
    struct cgc_stats before = current_stats(), now = before;
    for (unsigned seed = 1; now.collections < before.collections + CYCLES; now = current_stats()) {
        size_t pauses = now.pauses;
        move_some_tokens(&seed);
        if (between_slices)
            between_slices();
        scrub_stack();
        while (current_stats().pauses == pauses)
            allocate == malloc ? free(memset(malloc(4 * KIB), 0, 1)) : GC_free(GC_malloc(4 * KIB));
    }
    CHECK_GE(now.pauses - before.pauses, 2 * CYCLES);
    int kept_twins = 0;
    for (int i = 0; i < TWINS; i++)
        kept_twins += twin_is_kept(twins[i]);
    CHECK_LE(kept_twins, TWINS / 4);
    for (int i = 0; i < TOKENS; i++)
        CHECK(is_intact(tokens[i]));
}

static void check_moves_into(void *memory) {
    CHECK(memory && memory != MAP_FAILED);
    slots = memory;
    check_moves();
}

static char *new_mapping(int sharing) {
    char *mapping = mmap(NULL, LARGE_SIZE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED);
    return mapping;
}

TEST_WITH(into_a_small_block, IN_SLICES) {
    check_moves_into(GC_malloc(SLOTS_SIZE));
}

TEST_WITH(into_a_large_block, IN_SLICES) {
    check_moves_into((char *)GC_malloc(LARGE_SIZE) + LARGE_SIZE / 2 - SLOTS_SIZE / 2);
}

TEST_WITH(into_a_small_typed_block, IN_SLICES) {
    GC_word bitmap[TOKENS / GC_WORDSZ];
    memset(bitmap, 0xff, sizeof bitmap);
    GC_descr descriptor = GC_make_descriptor(bitmap, TOKENS);
    keep_alive(GC_malloc_explicitly_typed(SLOTS_SIZE, 0));
    check_moves_into(GC_malloc_explicitly_typed(SLOTS_SIZE, descriptor));
}

/* Its elements are longer than a bitmap descriptor reaches. */
TEST_WITH(into_a_large_typed_array, IN_SLICES) {
    enum { WORDS = TOKENS + 1 };
    GC_word bitmap[WORDS / GC_WORDSZ + 1] = {0};
    for (size_t word = 1; word < WORDS; word++)
        GC_set_bit(bitmap, word);
    GC_descr descriptor = GC_make_descriptor(bitmap, WORDS);
    void *(*array)[WORDS] = GC_calloc_explicitly_typed(500, sizeof *array, descriptor);
    check_moves_into(&array[333][1]);
}

TEST_WITH(into_a_huge_malloc_block_that_is_mostly_untouched, IN_SLICES " CGC_MODE=manual") {
    void **block = calloc(1, GIB);
    check_moves_into(&block[GIB / sizeof *block / 3]);
    CHECK_LE(peak_resident_bytes(), GIB / 8);
}

TEST_WITH(into_an_uncollectable_block, IN_SLICES) {
    check_moves_into(GC_malloc_uncollectable(SLOTS_SIZE));
}

TEST_WITH(into_a_malloc_block, IN_SLICES " CGC_MODE=manual") {
    check_moves_into(calloc(1, SLOTS_SIZE));
}

TEST_WITH(into_a_large_global, IN_SLICES) {
    static void *globals[LARGE_SIZE / sizeof(void *)];
    check_moves_into(globals + 50000);
}

TEST_WITH(into_a_large_global_with_boehms_roots, IN_SLICES " CGC_BOEHM_ROOTS=1") {
    into_a_large_global();
}

TEST_WITH(onto_the_stack, IN_SLICES) {
    void *locals[TOKENS] = {0};
    check_moves_into(locals);
    slots = NULL;
}

static void move_the_mapping(void) {
    void *place = new_mapping(MAP_PRIVATE);
    slots = mremap((void *)slots, LARGE_SIZE, LARGE_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, place);
    CHECK_EQ(slots, place);
}

TEST_WITH(into_a_mapping_that_moves, IN_SLICES) {
    between_slices = move_the_mapping;
    check_moves_into(new_mapping(MAP_PRIVATE));
}

static void move_to_a_new_block(void) {
    void *volatile *old = slots;
    slots = memcpy(GC_malloc(SLOTS_SIZE), (void *)old, SLOTS_SIZE);
    memset((void *)old, 0, SLOTS_SIZE);
}

TEST_WITH(into_a_block_made_during_the_cycle, IN_SLICES) {
    between_slices = move_to_a_new_block;
    check_moves_into(GC_malloc(SLOTS_SIZE));
}

static int pipe_ends[2];

static void store_by_the_kernel(void *volatile *slot, void *pointer) {
    CHECK_EQ(write(pipe_ends[1], &pointer, sizeof pointer), sizeof pointer);
    CHECK_EQ(read(pipe_ends[0], (void *)slot, sizeof pointer), sizeof pointer);
}

TEST_WITH(by_a_system_call, IN_SLICES) {
    CHECK_EQ(pipe(pipe_ends), 0);
    store_near = store_by_the_kernel;
    into_a_large_block();
}

static void replace_every_descriptor(void) {
    static unsigned calls;
    if (++calls % 3)
        return;
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            calls % 2 ? close(descriptor) : dup2(STDERR_FILENO, descriptor);
}

TEST_WITH(while_the_program_closes_and_reuses_our_descriptors, IN_SLICES) {
    between_slices = replace_every_descriptor;
    into_a_large_block();
}

/* The child goes on with the open cycle, and so does the parent. */
static void fork_once(void) {
    static unsigned calls;
    if (++calls != 3)
        return;
    pid_t child = fork();
    int status = 0;
    CHECK(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

TEST_WITH(on_both_sides_of_a_fork, IN_SLICES) {
    between_slices = fork_once;
    into_a_large_block();
}

static void toggle_a_guard(void) {
    static unsigned calls;
    size_t page = (size_t)getpagesize();
    char *guard = (char *)GC_base((void *)slots) + 2 * page;
    CHECK_EQ(mprotect(guard, page, ++calls % 2 ? PROT_NONE : PROT_READ | PROT_WRITE), 0);
}

TEST_WITH(into_a_block_whose_guard_page_comes_and_goes, IN_SLICES) {
    between_slices = toggle_a_guard;
    into_a_large_block();
}

static struct GC_ms_entry *mark_slots(GC_word *block, struct GC_ms_entry *top,
                                      struct GC_ms_entry *limit, GC_word unused) {
    (void)unused;
    void **side_table = (void **)block[0];
    for (int i = 0; side_table && i < TOKENS; i++)
        top = GC_MARK_AND_PUSH(side_table[i], top, limit, &side_table[i]);
    return top;
}

/* Shared memory is no root. */
TEST_WITH(into_memory_that_only_a_mark_procedure_reads, IN_SLICES) {
    static void **volatile owner;
    unsigned kind = GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_slots), 0), 0, 1);
    owner = GC_generic_malloc(sizeof *owner, (int)kind);
    check_moves_into(*owner = new_mapping(MAP_SHARED));
}

static void use_tokens(void) {
    for (int i = 0; i < TOKENS; i++)
        CHECK_EQ(realloc(reveal(tokens[i]), TOKEN_SIZE), reveal(tokens[i]));
}

/* It takes two cycles to lose a malloc block, but using one that the first has missed stops all
   reclaiming. */
static void check_moves_of_malloc_blocks(void *memory) {
    allocate = malloc;
    between_slices = use_tokens;
    check_moves_into(memory);
    size_t cycles = current_stats().collections;
    cgc_collect_malloc();
    CHECK_THAT(current_stats().collections, >, cycles);
}

TEST_WITH(malloc_blocks_into_a_malloc_block, IN_SLICES) {
    cgc_collect_malloc(); /* or the block would be start-up data, which is scanned late */
    check_moves_of_malloc_blocks(calloc(1, SLOTS_SIZE));
}

TEST_WITH(malloc_blocks_into_a_mapping, IN_SLICES) {
    check_moves_of_malloc_blocks(new_mapping(MAP_PRIVATE));
}

TEST_WITH(malloc_blocks_into_a_pointer_free_block, IN_SLICES) {
    check_moves_of_malloc_blocks(memset(GC_malloc_atomic(SLOTS_SIZE), 0, SLOTS_SIZE));
}
