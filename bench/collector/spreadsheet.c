/* Recalculates columns of formulas whose values are boxed, and now and then retypes a formula. */
#include "../support/collected.h"

enum { COLUMNS = 40 };

struct formula {
    struct formula *operands[2];
    struct entry *reference;
};

struct entry {
    struct formula *formula;
    uint64_t *value;
};

static uint64_t *boxed(uint64_t number) {
    uint64_t *box = new_bytes(sizeof *box);
    *box = number;
    return box;
}

/* Its references are to nearby rows of the column before. */
static struct formula *parse(struct entry **column, size_t rows, size_t row, unsigned depth,
                             uint64_t *random) {
    struct formula *formula = new_object(sizeof *formula);
    if (depth == 0 || random_below(random, 3) == 0)
        formula->reference = column[(row + random_below(random, 8)) % rows];
    for (size_t i = 0; i < 2 && !formula->reference; i++)
        formula->operands[i] = parse(column, rows, row, depth - 1, random);
    return formula;
}

static uint64_t *evaluate(const struct formula *formula) {
    if (formula->reference)
        return formula->reference->value;
    uint64_t left = *evaluate(formula->operands[0]);
    return boxed(fold(left, *evaluate(formula->operands[1])));
}

uint64_t workload(void) {
    uint64_t random = 22, sum = 0;
    size_t rows = scaled(2000);
    struct entry **columns[COLUMNS];
    for (size_t column = 0; column < COLUMNS; column++) {
        columns[column] = new_object(rows * sizeof(void *));
        for (size_t row = 0; row < rows; row++)
            (columns[column][row] = new_object(sizeof(struct entry)))->value = boxed(row);
    }
    for (int round = 0; round < 60; round++)
        for (size_t column = 1; column < COLUMNS; column++)
            for (size_t row = 0; row < rows; row++) {
                struct entry *entry = columns[column][row];
                if (!entry->formula || random_below(&random, 50) == 0)
                    entry->formula = parse(columns[column - 1], rows, row, 3, &random);
                sum += *(entry->value = evaluate(entry->formula));
            }
    return sum;
}
