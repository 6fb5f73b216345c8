/* Evaluates expression trees as a simple interpreter does, with a new box for every number and
   a new frame for every binding. Little but the program itself stays alive. */
#include "../support/collected.h"

enum operation { CONSTANT, VARIABLE, ADD, MULTIPLY, CHOOSE, BIND, OPERATIONS };

struct expression {
    enum operation operation;
    uint32_t operand;
    struct expression *left, *right;
};

struct frame {
    const struct frame *parent;
    size_t count;
    const uint64_t *values[];
};

static struct expression *generate(unsigned depth, uint64_t *random) {
    struct expression *expression = new_object(sizeof *expression);
    expression->operand = (uint32_t)random_below(random, 1000);
    expression->operation = random_below(random, ADD);
    if (depth) {
        expression->operation = ADD + random_below(random, OPERATIONS - ADD);
        expression->left = generate(depth - 1, random);
        expression->right = generate(random_below(random, depth), random);
    }
    return expression;
}

static const uint64_t *box(uint64_t number) {
    uint64_t *value = new_bytes(sizeof *value);
    *value = number;
    return value;
}

static const struct frame *bind(const uint64_t *value, size_t count, const struct frame *parent) {
    struct frame *frame = new_object(sizeof *frame + count * sizeof value);
    frame->parent = parent;
    frame->count = count;
    frame->values[0] = value;
    for (size_t i = 1; i < count; i++)
        frame->values[i] = box(*value + i);
    return frame;
}

static const uint64_t *evaluate(const struct expression *expression, const struct frame *frame) {
    uint32_t operand = expression->operand;
    if (expression->operation == CONSTANT)
        return box(operand);
    if (expression->operation == VARIABLE) {
        for (uint32_t up = operand % 3; up && frame->parent; up--)
            frame = frame->parent;
        return frame->values[operand % frame->count];
    }
    const uint64_t *left = evaluate(expression->left, frame);
    switch (expression->operation) {
    case ADD:
        return box(*left + *evaluate(expression->right, frame));
    case MULTIPLY:
        return box(*left * *evaluate(expression->right, frame) % 1000003);
    case CHOOSE:
        return *left % 8 ? evaluate(expression->right, frame) : left;
    default:
        return evaluate(expression->right, bind(left, 1 + operand % 4, frame));
    }
}

uint64_t workload(void) {
    uint64_t random = 9, sum = 0;
    size_t count = scaled(200), calls = scaled(350000);
    struct expression **functions = new_object(count * sizeof(void *));
    for (size_t i = 0; i < count; i++)
        functions[i] = generate(10, &random);
    for (size_t i = 0; i < calls; i++)
        sum = fold(sum, *evaluate(functions[i / 64 % count], bind(box(i), 2, NULL)));
    return sum;
}
