/* Fills 48 MiB with blocks of one range of sizes, frees all but a few, and moves to another
   range. The survivors pin memory for three more phases, so the peak shows fragmentation. */
#include "../support/blocks.h"

enum { PHASES = 18, LIFETIME = 4, RUN = 64 };

struct phase {
    uint64_t **blocks;
    size_t count;
};

static struct phase fill(size_t least, uint64_t *random) {
    struct phase phase = {.count = scaled(48 * MIB / (least + least / 2))};
    phase.blocks = new_slots(phase.count);
    for (size_t i = 0; i < phase.count; i++) {
        size_t size = random_size(random, least, 1);
        phase.blocks[i] = memset(new_block(size, 0), (int)size, size);
    }
    return phase;
}

/* Survivors come in runs, as the parts of one long-lived structure do. */
static uint64_t thin_out(struct phase *phase, uint64_t *random) {
    uint64_t sum = 0;
    size_t kept = 0;
    int keeping = 0;
    for (size_t i = 0; i < phase->count; i++) {
        if (i % RUN == 0)
            keeping = random_below(random, 12) == 0;
        if (keeping && random_below(random, 2))
            phase->blocks[kept++] = phase->blocks[i];
        else
            sum += release(phase->blocks[i]);
    }
    phase->count = kept;
    phase->blocks = checked(realloc(phase->blocks, (kept + 1) * sizeof(void *)));
    return sum;
}

uint64_t workload(void) {
    uint64_t random = 8, sum = 0;
    struct phase phases[LIFETIME] = {0};
    for (size_t number = 0; number < PHASES; number++) {
        struct phase *phase = &phases[number % LIFETIME];
        sum = fold(sum, release_slots(phase->blocks, phase->count));
        *phase = fill((size_t)32 << (number * 4 % 9), &random);
        sum = fold(sum, thin_out(phase, &random));
    }
    for (size_t i = 0; i < LIFETIME; i++)
        sum += release_slots(phases[i].blocks, phases[i].count);
    return sum;
}
