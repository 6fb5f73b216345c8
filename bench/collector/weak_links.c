/* Looks values up in a cache that holds them by disappearing links, and recomputes those that
   have gone. The most recent values are also held strongly. */
#include "../support/collected.h"

static struct cell *compute(uint64_t key) {
    struct cell *value = NULL;
    for (size_t i = 0; i < 3; i++)
        value = cons(key + i, value);
    return value;
}

static struct cell *look_up(GC_hidden_pointer *link, uint64_t key) {
    if (*link)
        return GC_REVEAL_POINTER(*link); // NOLINT(performance-no-int-to-ptr)
    struct cell *value = compute(key);
    *link = GC_HIDE_POINTER(value);
    if (GC_GENERAL_REGISTER_DISAPPEARING_LINK((void **)link, value) != GC_SUCCESS)
        fail("a link that was cleared is still registered");
    return value;
}

uint64_t workload(void) {
    uint64_t random = 13, sum = 0;
    size_t keys = scaled(400000), held = scaled(10000), steps = scaled(2000000), cleared = 0;
    GC_hidden_pointer *cache = memset(new_bytes(keys * sizeof *cache), 0, keys * sizeof *cache);
    struct cell **recent = new_object(held * sizeof(void *));
    for (size_t i = 0; i < steps; i++) {
        size_t key = random_below(&random, 1 + random_below(&random, keys));
        recent[i % held] = look_up(&cache[key], key);
        sum = fold_list(sum, recent[i % held]);
        sum = fold_list(sum, compute(i));
    }
    GC_gcollect();
    for (size_t key = 0; key < keys; key++)
        cleared += !cache[key];
    if (cleared < keys / 2)
        fail("links to unreachable values were not cleared");
    return fold_list(sum, recent[0]);
}
