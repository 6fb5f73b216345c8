/* Typed blocks, custom kinds with each form of descriptor, and finalization by kind. */
#include "boehm/watch.h"

#include <gc/gc_disclaim.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>

static void *volatile held[GROUP];
static size_t words;
static int kind;

/* Every third word holds a pointer; the others only look as if they did. */
static GC_descr every_third_word(void) {
    GC_word bitmap[8] = {0};
    for (size_t word = 0; word < words; word += 3)
        GC_set_bit(bitmap, word + 0);
    return GC_make_descriptor(bitmap, words);
}

static void fill_every_third(void **block) {
    CHECK(is_filled(block, 0, words * 8));
    for (size_t word = 0; word < words; word++)
        block[word] = word % 3 ? block_to_lose() : block_to_keep();
}

static void hold_typed(void) {
    GC_descr layout = every_third_word();
    for (size_t i = 0; i < GROUP; i += 2) {
        fill_every_third(held[i] = GC_malloc_explicitly_typed(words * 8, layout));
        fill_every_third(held[i + 1] =
                             GC_malloc_explicitly_typed_ignore_off_page(words * 8, layout));
    }
}

static void hold_typed_arrays(void) {
    size_t count = 40;
    void **array = held[0] = GC_calloc_explicitly_typed(count, words * 8, every_third_word());
    for (size_t i = 0; i < count; i++)
        fill_every_third(array + i * words);
}

static void check_layouts(void (*setup)(void)) {
    static const size_t lengths[] = {2, 7, 62, 64, 200};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        words = lengths[i];
        set_up(setup);
        check_fates();
        FOR_GROUP(j) * (void **)GC_malloc_uncollectable(8) = held[j];
    }
}

TEST(typed_blocks_are_scanned_by_their_layout) {
    check_layouts(hold_typed);
}

TEST(typed_arrays_repeat_the_layout) {
    check_layouts(hold_typed_arrays);
}

static void hold_custom(void) {
    FOR_GROUP(i) {
        held[i] = i % 2 ? GC_generic_malloc(words * 8, kind) : GC_malloc_kind(words * 8, kind);
        CHECK_EQ(GC_get_kind_and_size(held[i], NULL), kind);
        fill_every_third(held[i]);
    }
}

static void check_kind(GC_word descriptor, size_t length) {
    kind = (int)GC_new_kind(GC_new_free_list(), descriptor, 0, 1);
    words = length;
    set_up(hold_custom);
    check_fates();
}

TEST(length_descriptor_limits_the_scan) {
    GC_init();
    check_kind(8 | GC_DS_LENGTH, 3);
}

TEST(bitmap_descriptor_counts_from_the_top_bit) {
    GC_init();
    check_kind((GC_word)0x92 << 56 | GC_DS_BITMAP, 8);
}

static struct GC_ms_entry *mark_every_third(GC_word *block, struct GC_ms_entry *top,
                                            struct GC_ms_entry *limit, GC_word length) {
    for (void **word = (void **)block; word < (void **)block + length; word += 3)
        top = GC_MARK_AND_PUSH(*word, top, limit, word);
    return top;
}

TEST(mark_procedure_chooses_the_pointers) {
    GC_init();
    check_kind(GC_MAKE_PROC(GC_new_proc(mark_every_third), 20), 20);
}

/* The block's first word points to its type, and the third is its own descriptor. */
static void hold_self_describing(void) {
    static GC_word type[2] = {0, (GC_word)1 << 62 | GC_DS_BITMAP};
    FOR_GROUP(i) {
        void **block = held[i] = GC_generic_malloc(32, kind);
        block[0] = type;
        ((GC_word *)block)[2] = type[1];
        block[1] = block_to_keep();
        block[3] = block_to_lose();
    }
}

static void check_self_describing(GC_signed_word offset) {
    GC_init();
    kind = (int)GC_new_kind(GC_new_free_list(), (GC_word)offset | GC_DS_PER_OBJECT, 0, 1);
    set_up(hold_self_describing);
    check_fates();
}

TEST(descriptor_may_lie_in_the_block) {
    check_self_describing(16);
}

TEST(descriptor_may_lie_in_the_type) {
    check_self_describing(-8 - GC_INDIR_PER_OBJ_BIAS);
}

static void *make_sized_kind(void *unused) {
    kind = (int)GC_new_kind_inner(GC_new_free_list_inner(), GC_DS_LENGTH, 1, 1);
    return unused;
}

static void hold_batch(void) {
    GC_generic_malloc_many(64, kind, (void **)&held[0]);
    for (void **member = held[0]; member; member = GC_NEXT(member))
        member[7] = block_to_keep();
}

TEST(size_may_be_added_to_the_descriptor) {
    GC_init();
    GC_call_with_alloc_lock(make_sized_kind, NULL);
    set_up(hold_batch);
    check_fates();
}

static size_t disclaimed;
static int refuse;

/* Blocks that were never handed out are zero. */
static int disclaim(void *block) {
    char **text = (char **)block + 1;
    if (!*text)
        return 0;
    CHECK_EQ(**text, 't');
    disclaimed++;
    if (!refuse)
        *text = NULL;
    return refuse;
}

static void lose_disclaimable(void) {
    FOR_GROUP(i) {
        char **block = GC_generic_malloc(32, kind);
        *(GC_word *)block = 1; /* how Boehm's collector tells a block from a free slot */
        block[1] = GC_strdup("text");
    }
}

static void collect_and_sweep(void) {
    collect();
    churn(MIB);
    collect();
}

TEST(disclaim_procedure_may_keep_a_block) {
    GC_init();
    make_sized_kind(NULL);
    GC_register_disclaim_proc(kind, disclaim, 1);
    refuse = 1;
    set_up(lose_disclaimable);
    collect_and_sweep();
    CHECK_MOST(disclaimed);
    refuse = 0;
    disclaimed = 0;
    collect_and_sweep();
    CHECK_MOST(disclaimed);
    CHECK_LE(disclaimed, GROUP);
}

static void check_contents(void *block, void *counter) {
    CHECK_EQ(**(char **)block, 't');
    count_call(block, counter);
}

static void make_finalized(void) {
    static const struct GC_finalizer_closure closure = {check_contents, &disclaimed};
    GC_init_finalized_malloc();
    FOR_GROUP(i) {
        held[i] = GC_finalized_malloc(24, &closure);
        *(char **)held[i] = GC_strdup("text");
        *(char **)GC_finalized_malloc(24, &closure) = GC_strdup("text");
    }
}

TEST(finalized_blocks_call_their_closure_once) {
    GC_set_all_interior_pointers(0);
    set_up(make_finalized);
    collect_and_sweep();
    CHECK_MOST(disclaimed);
    CHECK_LE(disclaimed, GROUP);
    CHECK_EQ((char *)held[0] - (char *)GC_base(held[0]), 8);
}
