/* Parses random tokens into syntax trees, rewrites each in several passes that share what they do
   not change, and keeps the results of the last few hundred. */
#include "../support/collected.h"

enum { PASSES = 4, OPERATORS = 6 };

struct syntax {
    uint32_t operation, count;
    const struct syntax *operands[];
};

static struct syntax *new_syntax(uint32_t operation, uint32_t count) {
    struct syntax *syntax = new_object(sizeof *syntax + count * sizeof(void *));
    syntax->operation = operation;
    syntax->count = count;
    return syntax;
}

static const struct syntax *parse(unsigned depth, uint64_t *random) {
    uint32_t count = depth ? 1 + (uint32_t)random_below(random, 4) : 0;
    struct syntax *syntax = new_syntax((uint32_t)random_below(random, OPERATORS), count);
    for (uint32_t i = 0; i < count; i++)
        syntax->operands[i] = parse(depth - 1, random);
    return syntax;
}

static const struct syntax *rewrite(const struct syntax *old, uint32_t operation) {
    struct syntax *changed = new_syntax(old->operation + (old->operation == operation), old->count);
    int differs = changed->operation != old->operation;
    for (uint32_t i = 0; i < old->count; i++)
        differs |=
            (changed->operands[i] = rewrite(old->operands[i], operation)) != old->operands[i];
    return differs ? changed : old;
}

uint64_t workload(void) {
    uint64_t random = 20, sum = 0;
    size_t count = scaled(400);
    const struct syntax **units = new_object(count * sizeof(void *));
    for (size_t left = scaled(7000); left; left--) {
        const struct syntax *unit = parse(6, &random);
        for (uint32_t pass = 0; pass < PASSES; pass++)
            unit = rewrite(unit, pass);
        for (units[left % count] = unit; unit->count; unit = unit->operands[0])
            sum = fold(sum, unit->operation);
    }
    return sum;
}
