/* Grows vectors an element at a time with GC_realloc: some of numbers, some of boxed values. */
#include "../support/collected.h"

struct vector {
    size_t length, capacity;
    union element {
        uint64_t number;
        struct cell *box;
    } * elements;
};

static void push(struct vector *vector, union element element) {
    if (vector->length == vector->capacity) {
        vector->capacity += vector->capacity / 2;
        vector->elements = checked(GC_REALLOC(vector->elements, vector->capacity * sizeof element));
    }
    vector->elements[vector->length++] = element;
}

static struct vector *fill(size_t length, int boxed) {
    struct vector *vector = new_object(sizeof *vector);
    vector->capacity = 4;
    vector->elements = (boxed ? new_object : new_bytes)(vector->capacity * sizeof(union element));
    struct cell *box = NULL;
    for (size_t i = 0; i < length; i++) {
        if (boxed && i % 4 == 0)
            box = cons(length + i, NULL);
        push(vector, boxed ? (union element){.box = box} : (union element){.number = length + i});
    }
    return vector;
}

uint64_t workload(void) {
    uint64_t random = 7, sum = 0;
    size_t count = scaled(4000);
    struct vector **kept = new_object(count * sizeof(void *));
    for (size_t left = scaled(450000); left; left--) {
        size_t slot = random_below(&random, count);
        int boxed = slot % 2 == 0;
        if (kept[slot]) {
            union element middle = kept[slot]->elements[kept[slot]->length / 2];
            sum = fold(sum, boxed ? middle.box->value : middle.number);
        }
        kept[slot] = fill(random_skewed_size(&random, 12, 14), boxed);
    }
    return sum;
}
