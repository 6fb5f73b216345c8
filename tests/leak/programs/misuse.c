/* Uses the malloc family at its edges, and wrongly. */
#include <errno.h>
#include <malloc.h>
#include <stdint.h>

#include "leak/scenarios.h"

static void free_many(void) {
    for (int i = 0; i < 1000; i++)
        free(leaf(10000));
}

static void early_double_free(void) {
    void *volatile block = leaf(48);
    free(block);
    free(block);
}

static void late_double_free(void) {
    free_many();
    early_double_free();
}

static void double_free_much_later(void) {
    void *volatile block = leaf(48);
    free(block);
    free_many();
    free(block);
}

static void resize_a_freed_large_block(void) {
    void *volatile block = leaf(100000);
    free(block);
    use(realloc(block, 100001));
}

static void sizes(void) {
    unsigned short seed[3] = {7, 8, 9};
    unsigned char *block = NULL;
    size_t size = 0;
    for (int round = 0; round < 3000; round++) {
        size_t wanted = 1 + nrand48(seed) % (2 << nrand48(seed) % 18);
        block = realloc(block, wanted);
        REQUIRE(malloc_usable_size(block) == wanted);
        for (size_t i = 0; i < wanted; i++)
            REQUIRE(block[i] == (i < size ? 0xab : 0));
        memset(block, 0xab, size = wanted);
    }
    volatile size_t too_much = SIZE_MAX;
    REQUIRE(!malloc(too_much) && errno == ENOMEM && !realloc(block, too_much));
    free(block);
}

SCENARIOS(SCENARIO(early_double_free), SCENARIO(late_double_free), SCENARIO(double_free_much_later),
          SCENARIO(resize_a_freed_large_block), SCENARIO(sizes))
