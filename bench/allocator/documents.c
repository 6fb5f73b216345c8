/* Builds document trees with strings and growing arrays of children, copies each into a text
   buffer that doubles, and keeps the last few. */
#include "../support/blocks.h"

enum { KEPT = 12 };

struct element {
    char *text;
    size_t length, count;
    struct element **children;
};

struct output {
    char *bytes;
    size_t size, capacity;
};

static struct element *build(size_t *budget, unsigned depth, uint64_t *random) {
    struct element *element = checked(calloc(1, sizeof *element));
    element->length = random_skewed_size(random, 4, 9);
    element->text = memset(checked(malloc(element->length)), (int)*budget, element->length);
    size_t wanted = depth ? random_skewed_size(random, 1, 7) : 0;
    while (*budget && element->count < wanted) {
        --*budget;
        size_t size = (element->count + 1) * sizeof(void *);
        element->children = checked(realloc(element->children, size));
        element->children[element->count++] = build(budget, depth - 1, random);
    }
    return element;
}

static void print(const struct element *element, struct output *output) {
    while (output->size + element->length > output->capacity)
        output->bytes = checked(realloc(output->bytes, output->capacity *= 2));
    memcpy(output->bytes + output->size, element->text, element->length);
    output->size += element->length;
    for (size_t i = 0; i < element->count; i++)
        print(element->children[i], output);
}

static void destroy(struct element *element) {
    if (!element)
        return;
    for (size_t i = 0; i < element->count; i++)
        destroy(element->children[i]);
    free(element->children);
    free(element->text);
    free(element);
}

uint64_t workload(void) {
    uint64_t random = 10, sum = 0;
    struct element *documents[KEPT] = {0};
    for (size_t left = 1200; left; left--) {
        struct element **slot = &documents[random_below(&random, KEPT)];
        size_t budget = scaled(random_size(&random, 100, 8));
        destroy(*slot);
        *slot = build(&budget, 9, &random);
        struct output output = {checked(malloc(64)), 0, 64};
        print(*slot, &output);
        sum = fold(sum, output.size + (unsigned char)output.bytes[output.size / 2]);
        free(output.bytes);
    }
    for (size_t i = 0; i < KEPT; i++)
        destroy(documents[i]);
    return sum;
}
