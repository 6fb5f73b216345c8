/* Multiplies sparse polynomials, held as sorted lists of terms whose coefficients are short
   vectors, and remembers the products in a table. */
#include "../support/collected.h"

enum { FACTOR_TERMS = 8, MOST_DIGITS = 12, MOST_TERMS = 40 };

struct number {
    size_t length;
    uint32_t digits[];
};

struct term {
    struct term *next;
    const struct number *coefficient;
    uint64_t degree;
};

static struct number *new_number(size_t length) {
    length = length < MOST_DIGITS ? length : MOST_DIGITS;
    struct number *number = new_bytes(sizeof *number + length * sizeof *number->digits);
    number->length = length;
    return number;
}

/* Stands in for long arithmetic, so that a result's length depends on those of its operands. */
static const struct number *combine(const struct number *first, const struct number *second,
                                    size_t length) {
    struct number *result = new_number(length);
    for (size_t i = 0; i < result->length; i++)
        result->digits[i] = first->digits[i < first->length ? i : 0] * 31 + second->digits[0];
    return result;
}

static struct term **append(struct term **tail, const struct number *coefficient, uint64_t degree) {
    *tail = new_object(sizeof **tail);
    **tail = (struct term){NULL, coefficient, degree};
    return &(*tail)->next;
}

/* `sum` plus `factor` times `list`, up to MOST_TERMS terms. */
static struct term *add_multiple(const struct term *sum, const struct term *factor,
                                 const struct term *list) {
    struct term *result = NULL, **tail = &result;
    for (size_t count = 0; (sum || list) && count < MOST_TERMS; count++) {
        uint64_t degree = list ? list->degree + factor->degree : UINT64_MAX;
        if (sum && sum->degree < degree) {
            tail = append(tail, sum->coefficient, sum->degree);
            sum = sum->next;
            continue;
        }
        const struct number *product =
            combine(list->coefficient, factor->coefficient, list->coefficient->length + 1);
        if (sum && sum->degree == degree) {
            product = combine(product, sum->coefficient, product->length);
            sum = sum->next;
        }
        tail = append(tail, product, degree);
        list = list->next;
    }
    return result;
}

static struct term *random_polynomial(uint64_t *random) {
    struct term *result = NULL, **tail = &result;
    for (uint64_t count = 0, degree = 0; count < FACTOR_TERMS; count++) {
        struct number *coefficient = new_number(1);
        coefficient->digits[0] = (uint32_t)random_next(random);
        tail = append(tail, coefficient, degree);
        degree += 1 + random_below(random, 6);
    }
    return result;
}

uint64_t workload(void) {
    uint64_t random = 16, sum = 0;
    size_t count = scaled(4000);
    struct term **known = new_object(count * sizeof(void *));
    for (size_t left = scaled(40000); left; left--) {
        const struct term *earlier = known[random_below(&random, count)];
        struct term *product = NULL;
        if (!earlier || left % 4 == 0)
            earlier = random_polynomial(&random);
        for (const struct term *factor = random_polynomial(&random); factor; factor = factor->next)
            product = add_multiple(product, factor, earlier);
        known[random_below(&random, count)] = product;
        for (; product; product = product->next)
            sum = fold(sum, product->degree + product->coefficient->digits[0]);
    }
    return sum;
}
