/* What a layout declares is followed and updated, and nothing else is. */
#include "movable/objects.h"

#include <cgc/gc/gc_mark.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORD = sizeof(void *) };

static NOINLINE hidden_pointer hidden_word(void *const *word) {
    return hide(*word);
}

/* Points every word at an item of its own, of which `keeper` holds every other. */
static void check_words(void **object, size_t words, bool (*is_declared)(size_t word)) {
    CHECK(is_filled(object, 0, words * WORD));
    void **keeper = cgc_new_array(vector_layout(), words);
    hidden_pointer *before = GC_malloc_atomic(words * sizeof *before);
    for (size_t word = 0; word < words; word++) {
        before[word] = new_item_in(&object[word], 0, word + 1);
        if (word % 2)
            store(&keeper[word], before[word], 0);
    }
    collect_and_move();
    for (size_t word = 0; word < words; word++) {
        if (is_declared(word)) {
            CHECK(item_in(&object[word], 0, word + 1) != before[word]);
        } else {
            CHECK_EQ(hidden_word(&object[word]), before[word]);
            CHECK(!is_allocated(before[word]));
        }
        if (word % 2)
            CHECK(item_in(&keeper[word], 0, word + 1) != before[word]);
    }
}

static uint64_t pattern;

static bool is_in_pattern(size_t word) {
    return pattern >> word % 64 & 1;
}

static const cgc_layout *layout_of_pattern(size_t words) {
    size_t *offsets = malloc(words * sizeof *offsets), count = 0;
    for (size_t word = words; word--;)
        if (is_in_pattern(word))
            offsets[count++] = word * WORD;
    const cgc_layout *layout = cgc_layout_new(words * WORD, offsets, count);
    free(offsets);
    return layout;
}

/* There are more of these in one size class than there are kinds to hold them. */
MOVING_TEST(every_layout_of_six_words_is_obeyed) {
    for (pattern = 0; pattern < 64; pattern++)
        check_words(cgc_new(layout_of_pattern(6)), 6, is_in_pattern);
}

MOVING_TEST(a_run_of_pointers_may_start_at_any_word) {
    for (size_t first = 0; first < 8; first++) {
        pattern = 7U << first;
        check_words(cgc_new(layout_of_pattern(12)), 12, is_in_pattern);
    }
}

static size_t minor_cycles(void) {
    return current_stats().minor_collections;
}

TEST_WITH(a_minor_cycle_obeys_the_layouts_of_old_objects, "CGC_STRESS=64K") {
    uint64_t patterns[] = {0x06, 0x05, 0x30};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        pattern = patterns[i];
        void **old = cgc_new(layout_of_pattern(6));
        hidden_pointer young[6];
        collect();
        size_t cycles = GC_get_gc_no(), minors = minor_cycles();
        for (size_t word = 0; word < 6; word++)
            young[word] = new_block_in(&old[word]);
        scrub_stack();
        while (GC_get_gc_no() == cycles)
            keep_alive(GC_malloc_atomic(1000));
        CHECK_EQ(minor_cycles(), minors + 1);
        for (size_t word = 0; word < 6; word++)
            CHECK_EQ(is_intact(young[word]), is_in_pattern(word));
        keep_alive(old);
    }
}

MOVING_TEST(long_and_large_objects_are_obeyed) {
    unsigned seed = 1;
    size_t lengths[] = {1, 63, 64, 65, 129, 1000, 4096, 5000};
    for (size_t i = 0; i < 3 * sizeof lengths / sizeof *lengths; i++) {
        pattern = i % 3 ? (uint64_t)rand_r(&seed) << 33 | rand_r(&seed) : UINT64_MAX;
        check_words(cgc_new(layout_of_pattern(lengths[i / 3])), lengths[i / 3], is_in_pattern);
    }
}

static size_t element_words;

/* After a header of two words, of which the second is a pointer. */
static bool is_in_array(size_t word) {
    return word < 2 ? word == 1 : is_in_pattern((word - 2) % element_words);
}

MOVING_TEST(arrays_repeat_their_element) {
    const cgc_layout *header = cgc_layout_new(2 * (size_t)WORD, (size_t[]){WORD}, 1);
    size_t counts[] = {0, 3, 100, 2100};
    for (element_words = 1; element_words <= 3; element_words++) {
        for (pattern = 0; pattern < 1U << element_words; pattern++) {
            const cgc_layout *layout = cgc_layout_array(header, layout_of_pattern(element_words));
            for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
                check_words(cgc_new_array(layout, counts[i]), 2 + counts[i] * element_words,
                            is_in_array);
        }
    }
}

MOVING_TEST(bytes_hold_no_pointers) {
    pattern = 0;
    check_words(cgc_new_bytes(10 * (size_t)WORD), 10, is_in_pattern);
}

MOVING_TEST(one_kind_of_block_is_enough_for_any_layout) {
    for (int i = 0; i < 26; i++)
        GC_new_kind(GC_new_free_list(), GC_DS_LENGTH, 1, 1);
    for (pattern = 0; pattern < 4; pattern++)
        check_words(cgc_new(layout_of_pattern(2)), 2, is_in_pattern);
}

static NOINLINE hidden_pointer new_text_in(char **ends, size_t size) {
    cgc_new_bytes(size);
    ends[0] = memset(cgc_new_bytes(size), STAMP, size);
    ends[1] = ends[0] + size;
    ends[2] = cgc_new_bytes(size);
    return hide(ends[0]);
}

MOVING_TEST(a_slot_may_point_just_past_an_array) {
    char **ends = cgc_new_array(vector_layout(), 3);
    hidden_pointer before = new_text_in(ends, 64);
    collect_and_move();
    CHECK(hide(ends[0]) != before);
    CHECK_EQ(ends[1], ends[0] + 64);
    CHECK(is_filled(ends[0], STAMP, 64));
}

/* Each odd slot has an immediate that equals an address within the item of the slot before. */
static void check_tags(void **object, size_t words, unsigned immediate_tags) {
    hidden_pointer before[words];
    size_t pointer_tag = __builtin_ctz(~immediate_tags), tag = __builtin_ctz(immediate_tags);
    for (size_t word = 0; word < words; word += 2) {
        before[word] = new_item_in(&object[word], 16 + pointer_tag, word);
        store(&object[word + 1], before[word], tag);
    }
    collect_and_move();
    for (size_t word = 0; word < words; word += 2) {
        CHECK(item_in(&object[word], 16 + pointer_tag, word) != before[word]);
        CHECK_EQ(hidden_word(&object[word + 1]), before[word] - tag);
    }
}

MOVING_TEST(immediates_stay_and_pointers_keep_their_tags) {
    unsigned sets[] = {CGC_ODD_IMMEDIATES, 0x5555, 0x0101, 0x7fff, 0x8000};
    const cgc_layout *mixed = cgc_layout_new(3 * (size_t)WORD, (size_t[]){0, WORD}, 2);
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
        check_tags(cgc_new(cgc_layout_tagged(mixed, sets[i])), 2, sets[i]);
        check_tags(cgc_new_array(cgc_layout_tagged(vector_layout(), sets[i]), 8), 8, sets[i]);
    }
}

MOVING_TEST(a_header_and_its_elements_have_their_own_tags) {
    const cgc_layout *values = cgc_layout_tagged(slot_layout(), CGC_ODD_IMMEDIATES);
    void **object = cgc_new_array(cgc_layout_array(slot_layout(), values), 4);
    hidden_pointer before = new_item_in(&object[0], 1, 5);
    check_tags(object + 1, 4, CGC_ODD_IMMEDIATES);
    CHECK(item_in(&object[0], 1, 5) != before);
}

MOVING_TEST(a_slot_keeps_other_memory_alive_and_in_place) {
    static int global;
    void **slots = cgc_new_array(vector_layout(), 3);
    hidden_pointer block = new_block_in(&slots[0]);
    void *plain = slots[1] = malloc(10);
    slots[2] = &global;
    collect_and_move();
    CHECK(is_intact(block) && hidden_word(&slots[0]) == block);
    CHECK(slots[1] == plain && slots[2] == &global);
    check_is_root(&slots[0]);
}

static NOINLINE hidden_pointer new_malloc_block_in(void *slot) {
    void *block = memset(malloc(MIB), STAMP, BLOCK_SIZE);
    if (slot)
        *(void **)slot = block;
    return hide(block);
}

MOVING_TEST(an_undeclared_word_keeps_a_malloc_block) {
    enum { LOST = 20 };
    cgc_collect_malloc();
    struct item *item = new_item(1, NULL);
    void *bytes = cgc_new_bytes(WORD);
    hidden_pointer kept[] = {new_malloc_block_in(item->undeclared), new_malloc_block_in(bytes)};
    for (int i = 0; i < LOST; i++)
        new_malloc_block_in(NULL);
    for (int cycle = 0; cycle < 2; cycle++) {
        scrub_stack();
        cgc_collect_malloc();
    }
    CHECK(is_intact(kept[0]) && is_intact(kept[1]));
    CHECK_GE(current_stats().reclaimed_bytes, LOST / 2 * MIB);
    keep_alive(item);
    keep_alive(bytes);
}

TEST_WITH(a_malloc_block_in_an_undeclared_word_is_no_leak, "CGC_MODE=leaks CGC_LOG=/dev/null") {
    static struct item *item;
    item = new_item(1, NULL);
    new_malloc_block_in(item->undeclared);
    scrub_stack();
    CHECK_EQ(cgc_report_leaks(), 0);
    item->undeclared[0] = 0;
    keep_alive(item);
    CHECK_EQ(cgc_report_leaks(), 1);
}

static const void *refused_call(int number) {
    const cgc_layout *byte = cgc_layout_new(1, NULL, 0);
    switch (number) {
    case 0:
        return cgc_layout_new(0, NULL, 0);
    case 1:
        return cgc_layout_new(SIZE_MAX, NULL, 0);
    case 2:
        return cgc_layout_new(16, NULL, 1);
    case 3:
        return cgc_layout_new(16, (size_t[]){4}, 1);
    case 4:
        return cgc_layout_new(20, (size_t[]){0, 16}, 2);
    case 5:
        return cgc_layout_new(16, (size_t[]){SIZE_MAX - 7}, 1);
    case 6:
        return cgc_layout_new(16, (size_t[]){8, 0, 8}, 3);
    case 7:
        return cgc_layout_tagged(NULL, 2);
    case 8:
        return cgc_layout_tagged(slot_layout(), 0xffff);
    case 9:
        return cgc_layout_array(byte, NULL);
    case 10:
        return cgc_layout_array(NULL, vector_layout());
    case 11:
        return cgc_layout_array(byte, slot_layout());
    case 12:
        return cgc_new(NULL);
    case 13:
        return cgc_new(vector_layout());
    default:
        return cgc_new_array(slot_layout(), 2);
    }
}

static int call_number;

static void make_refused_call(void) {
    errno = 0;
    CHECK(!refused_call(call_number) && errno == EINVAL);
}

TEST(bad_arguments_are_refused_with_their_cause) {
    const char *causes[] = {
        "the size is 0",
        "must be from 1 to",
        "the offsets are NULL",
        "offset 4 is not a multiple of 8",
        "offset 16 does not fit in 20 bytes",
        "does not fit in 16 bytes",
        "offset 8 is given twice",
        "cgc_layout_tagged: the layout is NULL",
        "pointers need one",
        "the element's layout is NULL",
        "can be an array",
        "would leave pointers unaligned",
        "cgc_new: the layout is NULL",
        "needs cgc_new_array",
        "not one from cgc_layout_array",
    };
    for (; call_number < (int)(sizeof causes / sizeof *causes); call_number++) {
        struct check_outcome outcome;
        check_capture(make_refused_call, &outcome);
        if (outcome.status || !strstr(outcome.errors, causes[call_number]))
            FAIL("expected '%s', got '%s'", causes[call_number], outcome.errors);
    }
}

TEST(an_impossible_array_is_out_of_memory) {
    size_t counts[] = {SIZE_MAX, SIZE_MAX / WORD, SIZE_MAX / WORD + 2, (size_t)1 << 42};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        errno = 0;
        CHECK(!cgc_new_array(vector_layout(), counts[i]) && errno == ENOMEM);
    }
}

static void resize_an_item(void) {
    keep_alive(GC_realloc(new_item(1, NULL), 100));
}

static void allocate_in_an_items_kind(void) {
    keep_alive(GC_generic_malloc(100, GC_get_kind_and_size(new_item(1, NULL), NULL)));
}

TEST(calls_that_would_lose_the_layout_abort) {
    CHECK(check_aborts(resize_an_item, "a movable object cannot be resized"));
    CHECK(check_aborts(allocate_in_an_items_kind, "come only from a layout"));
}

TEST(a_freed_object_comes_back_zeroed) {
    struct item *item = new_item(1, new_item(2, NULL));
    GC_free(item);
    CHECK(!GC_base(item));
    CHECK_EQ(new_item(3, NULL), item);
}
