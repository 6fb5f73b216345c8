/* An object stays where it is while anything but a declared slot may point to it. */
#include "movable/objects.h"

#include <cgc/gc/gc_mark.h>
#include <cgc/gc/gc_typed.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { NUMBER = 42 };

/* A declared slot for the item under test. */
static void **holder;

static hidden_pointer new_held_item(void) {
    holder = cgc_new(slot_layout());
    return new_item_in(holder, 0, NUMBER);
}

static void check_stays(hidden_pointer item) {
    collect_and_move();
    CHECK_EQ(item_in(holder, 0, NUMBER), item);
}

static void check_moves(hidden_pointer item) {
    collect_and_move();
    CHECK(item_in(holder, 0, NUMBER) != item);
}

static void check_pins_at(void *volatile *word, size_t offset) {
    hidden_pointer item = new_held_item();
    store(word, item, offset);
    check_stays(item);
    *word = NULL;
    check_moves(item);
}

static void check_pins(void *volatile *word) {
    check_pins_at(word, 0);
    check_pins_at(word, 13);
    check_pins_at(word, sizeof(struct item));
}

static void *volatile global;
static __thread void *volatile thread_local_word;

static void check_roots_pin(void) {
    void *volatile local = NULL;
    check_pins(&local);
    check_pins(&global);
    check_pins(&thread_local_word);
}

static void check_blocks_pin(void) {
    check_pins(GC_malloc(8));
    check_pins((void **)GC_malloc(100000) + 10000);
    check_pins(GC_malloc_uncollectable(8));
}

MOVING_TEST(roots_pin) {
    check_roots_pin();
    check_pins(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    void **shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    GC_add_roots(shared, shared + 1);
    check_pins(shared);
}

MOVING_TEST(conservative_blocks_pin) {
    check_blocks_pin();
    check_pins(calloc(1, 8));
    void **giant = calloc(20, MIB);
    check_pins(&giant[1000000]);
}

MOVING_TEST(boehms_roots_pin) {
    cgc_use_boehm_roots(1);
    check_roots_pin();
    check_blocks_pin();
}

MOVING_TEST(interior_pointers_pin_even_when_they_are_turned_off) {
    GC_set_all_interior_pointers(0);
    check_roots_pin();
    check_blocks_pin();
}

MOVING_TEST(a_dead_block_does_not_pin) {
    hidden_pointer item = new_held_item(), block = new_block(BLOCK_SIZE);
    store(reveal(block), item, 0);
    check_moves(item);
}

/* Shared memory is no root, so only the program can tell of this word. */
static void **unseen;

static void make_unseen_word(void) {
    unseen = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void push_unseen(void) {
    GC_push_all(unseen, unseen + 1);
}

MOVING_TEST(pushed_roots_pin) {
    make_unseen_word();
    GC_set_push_other_roots(push_unseen);
    check_pins(unseen);
}

static struct GC_ms_entry *mark_unseen(GC_word *block, struct GC_ms_entry *top,
                                       struct GC_ms_entry *limit, GC_word environment) {
    (void)environment;
    return GC_MARK_AND_PUSH(*unseen, top, limit, (void **)block);
}

MOVING_TEST(typed_blocks_and_mark_procedures_pin) {
    void **typed = GC_malloc_explicitly_typed(16, GC_make_descriptor((GC_word[]){2}, 2));
    check_pins_at(&typed[1], 0);
    make_unseen_word();
    int kind =
        (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_unseen), 0), 0, 1);
    global = GC_generic_malloc(16, kind);
    check_pins_at(unseen, 0);
}

static sem_t holding, released;

static void *hold_on_stack(void *item) {
    void *pointer = reveal(*(hidden_pointer *)item);
    sem_post(&holding);
    while (sem_wait(&released))
        continue;
    keep_alive(pointer);
    return NULL;
}

MOVING_TEST(another_thread_pins) {
    hidden_pointer item = new_held_item();
    sem_init(&holding, 0, 0);
    sem_init(&released, 0, 0);
    pthread_t thread = start_thread(hold_on_stack, &item);
    CHECK_EQ(sem_wait(&holding), 0);
    check_stays(item);
    sem_post(&released);
    join_thread(thread);
    check_moves(item);
}

static NOINLINE void pin(hidden_pointer item, size_t offset) {
    CHECK_EQ(cgc_pin((char *)reveal(item) + offset), 0);
}

static NOINLINE void unpin(hidden_pointer item) {
    cgc_unpin(reveal(item));
}

MOVING_TEST(explicit_pins_nest) {
    hidden_pointer item = new_held_item();
    pin(item, 0);
    pin(item, 20);
    check_stays(item);
    unpin(item);
    check_stays(item);
    unpin(item);
    check_moves(item);
}

MOVING_TEST(a_pin_keeps_any_collected_block_alive) {
    hidden_pointer item = new_held_item(), block = new_block(BLOCK_SIZE);
    pin(item, 0);
    pin(block, 0);
    *holder = NULL;
    collect_and_move();
    CHECK(is_allocated(item) && is_intact(block));
    unpin(item);
    unpin(block);
    collect();
    CHECK(!is_allocated(item) && !is_allocated(block));
}

MOVING_TEST(what_a_pinned_object_points_to_still_moves) {
    struct item *pinned = new_item(1, NULL);
    CHECK_EQ(cgc_pin(pinned), 0);
    hidden_pointer child = new_item_in(&pinned->next, 0, NUMBER);
    collect_and_move();
    CHECK(item_in(&pinned->next, 0, NUMBER) != child);
}

static void unpin_once_too_often(void) {
    struct item *item = new_item(1, NULL);
    cgc_pin(item);
    cgc_unpin(item);
    cgc_unpin(item);
}

TEST(only_a_pinned_block_can_be_unpinned) {
    CHECK(check_aborts(unpin_once_too_often, "the object is not pinned"));
    CHECK_EQ(cgc_pin(NULL), 0);
    cgc_unpin(NULL);
}

static int finalized;

static void finalize(void *object, void *data) {
    const struct item *item = object, *extra = data;
    CHECK(item->number == NUMBER && item->next->number == 1 && extra->number == 2);
    finalized++;
}

static NOINLINE void add_finalizer(void) {
    struct item *item = *holder;
    void *extra;
    new_item_in(&item->next, 0, 1);
    new_item_in(&extra, 0, 2);
    GC_register_finalizer(item, finalize, extra, NULL, NULL);
}

MOVING_TEST(a_finalizer_finds_its_object_and_its_data) {
    GC_set_finalize_on_demand(1);
    hidden_pointer item = new_held_item();
    add_finalizer();
    check_stays(item);
    *holder = NULL;
    /* Moving goes on while the finalizer waits in the queue. */
    collect_and_move();
    collect_and_move();
    CHECK_EQ(finalized, 0);
    GC_invoke_finalizers();
    CHECK_EQ(finalized, 1);
    collect();
    CHECK(!is_allocated(item));
}

static NOINLINE void link_weakly(void **link, hidden_pointer target,
                                 int (*add)(void **link, const void *target)) {
    *link = (void *)target;
    CHECK_EQ(add(link, reveal(target)), GC_SUCCESS);
}

static NOINLINE hidden_pointer *link_within(void *const *slot) {
    return (*(struct item *const *)slot)->undeclared;
}

static void check_weak_links(int (*add)(void **link, const void *target)) {
    void **owner = cgc_new(slot_layout());
    hidden_pointer item = new_held_item(), owning = new_item_in(owner, 0, 1);
    link_weakly((void **)link_within(owner), item, add);
    check_stays(item);
    CHECK_EQ(item_in(owner, 0, 1), owning);
    CHECK_EQ(*link_within(owner), item);
    *holder = NULL;
    collect_and_move();
    CHECK(item_in(owner, 0, 1) != owning);
    CHECK_EQ(*link_within(owner), 0);
}

MOVING_TEST(both_ends_of_a_weak_link_stay_while_it_lasts) {
    check_weak_links(GC_general_register_disappearing_link);
    check_weak_links(GC_register_long_link);
}

static GC_ToggleRefStatus toggle_status = GC_TOGGLE_REF_WEAK;

static GC_ToggleRefStatus toggle(void *object) {
    CHECK_EQ(((struct item *)object)->number, NUMBER);
    return toggle_status;
}

MOVING_TEST(a_toggle_reference_pins) {
    GC_set_toggleref_func(toggle);
    hidden_pointer item = new_held_item();
    CHECK_EQ(GC_toggleref_add(reveal(item), 0), GC_SUCCESS);
    check_stays(item);
    toggle_status = GC_TOGGLE_REF_DROP;
    check_moves(item);
}

MOVING_TEST(nothing_moves_while_collection_is_disabled) {
    hidden_pointer item = new_held_item();
    GC_disable();
    scrub_stack();
    cgc_compact();
    CHECK_EQ(item_in(holder, 0, NUMBER), item);
    GC_enable();
    check_moves(item);
}

static NOINLINE size_t hash_in(void *const *slot, size_t offset) {
    return cgc_identity_hash((char *)*slot + offset);
}

static void check_hashes(bool asks_why_alive) {
    enum { COUNT = 4096, BUCKETS = 64 };
    void **items = cgc_new_array(vector_layout(), COUNT);
    static size_t hashes[COUNT], buckets[BUCKETS];
    for (size_t i = 0; i < COUNT; i++) {
        new_item_in(&items[i], 0, i);
        buckets[(hashes[i] = hash_in(&items[i], 0)) % BUCKETS]++;
    }
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)
        CHECK_THAT(buckets[bucket], <, 2 * COUNT / BUCKETS);
    for (int cycle = 0; cycle < 3; cycle++) {
        hidden_pointer before = item_in(&items[COUNT / 2], 0, COUNT / 2);
        collect_and_move();
        CHECK(item_in(&items[COUNT / 2], 0, COUNT / 2) != before);
        size_t newcomer = cgc_identity_hash(new_item(0, NULL));
        for (size_t i = 0; i < COUNT; i++)
            CHECK(hash_in(&items[i], i % sizeof(struct item)) == hashes[i] &&
                  hashes[i] != newcomer);
    }
    CHECK_EQ(cgc_identity_hash(items), cgc_identity_hash(items + 1));
    CHECK(cgc_identity_hash(hashes) != cgc_identity_hash(buckets));
    if (asks_why_alive)
        CHECK_EQ(cgc_why_alive(items[5]), 1);
}

MOVING_TEST(an_identity_hash_moves_with_its_object) {
    check_hashes(false);
}

TEST_WITH(the_leak_checker_leaves_hashes_alone,
          MOVING_SETTINGS " CGC_MODE=leaks CGC_LOG=/dev/null") {
    check_hashes(true);
}
