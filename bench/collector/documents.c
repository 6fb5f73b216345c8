/* Builds nested documents of named fields, arrays and text, as a parser does, edits copies of them
   and keeps the latest in a ring. */
#include "../support/collected.h"

enum { DEPTH = 4, MOST_MEMBERS = 12 };

struct value {
    enum { NUMBER, TEXT, RECORD } type;
    uint32_t count;
    union {
        uint64_t number;
        char *text;
        struct member *members;
    };
};

struct member {
    const char *name;
    struct value *value;
};

static char *new_text(size_t length, uint64_t *random) {
    return memset(new_bytes(length), 'a' + (int)random_below(random, 26), length);
}

static struct value *parse(unsigned depth, uint64_t *random) {
    struct value *value = new_object(sizeof *value);
    value->type = depth == DEPTH ? RECORD : random_below(random, depth ? RECORD + 1 : RECORD);
    if (value->type == NUMBER) {
        value->number = random_below(random, 1000);
    } else if (value->type == TEXT) {
        value->count = (uint32_t)random_skewed_size(random, 6, 7);
        value->text = new_text(value->count, random);
    } else {
        value->count = 1 + (uint32_t)random_below(random, MOST_MEMBERS);
        value->members = new_object(value->count * sizeof *value->members);
        for (size_t i = 0; i < value->count; i++) {
            value->members[i].name = new_text(3 + random_below(random, 12), random);
            value->members[i].value = parse(depth - 1, random);
        }
    }
    return value;
}

/* Shares all but one path with the original. */
static struct value *edit(const struct value *value, uint64_t *random) {
    if (value->type != RECORD)
        return parse(1, random);
    struct value *copy = new_object(sizeof *copy);
    size_t size = value->count * sizeof *value->members;
    *copy = *value;
    copy->members = memcpy(new_object(size), value->members, size);
    struct member *changed = &copy->members[random_below(random, copy->count)];
    changed->value = edit(changed->value, random);
    return copy;
}

static uint64_t digest(uint64_t sum, const struct value *value) {
    if (value->type != RECORD)
        return fold(sum, value->type == NUMBER ? value->number : (uint64_t)value->text[0]);
    for (size_t i = 0; i < value->count; i++)
        sum = digest(sum + (uint64_t)value->members[i].name[0], value->members[i].value);
    return sum;
}

uint64_t workload(void) {
    uint64_t random = 14, sum = 0;
    size_t count = scaled(2000), steps = scaled(80000);
    struct value **recent = new_object(count * sizeof(void *));
    for (size_t i = 0; i < steps; i++) {
        struct value *document = parse(DEPTH, &random);
        for (int edits = 0; edits < 4; edits++)
            document = edit(document, &random);
        sum = digest(sum, document);
        if (i % 4 == 0)
            recent[i / 4 % count] = document;
    }
    return digest(sum, recent[0]);
}
