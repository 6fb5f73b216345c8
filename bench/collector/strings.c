/* Makes, joins and slices pointer-free strings from 8 bytes to 8 KiB, and keeps one in eight. */
#include "../support/collected.h"

enum { LONGEST = 8192 };

struct string {
    size_t length;
    unsigned char text[];
};

static struct string *new_string(size_t length) {
    struct string *string = new_bytes(sizeof *string + length);
    string->length = length;
    return string;
}

static struct string *word(uint64_t *random) {
    struct string *string = new_string(random_skewed_size(random, 8, 9));
    memset(string->text, 'a' + (int)random_below(random, 26), string->length);
    return string;
}

static struct string *join(const struct string *first, const struct string *second) {
    struct string *string = new_string(first->length + second->length);
    memcpy(string->text, first->text, first->length);
    memcpy(string->text + first->length, second->text, second->length);
    return string;
}

static struct string *suffix(const struct string *whole, uint64_t *random) {
    size_t most = whole->length < LONGEST ? whole->length : LONGEST;
    struct string *string = new_string(1 + random_below(random, most));
    memcpy(string->text, whole->text + whole->length - string->length, string->length);
    return string;
}

uint64_t workload(void) {
    uint64_t random = 3, sum = 0;
    size_t count = scaled(60000), steps = scaled(3500000);
    struct string **kept = new_object(count * sizeof(void *));
    for (size_t i = 0; i < count; i++)
        kept[i] = word(&random);
    for (size_t i = 0; i < steps; i++) {
        struct string *joined = join(kept[i % count], word(&random));
        struct string *slice = suffix(joined, &random);
        sum = fold(sum, slice->length + slice->text[0]);
        if (i % 8 == 0)
            kept[random_below(&random, count)] = slice;
    }
    return sum;
}
