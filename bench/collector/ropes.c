/* Edits a long text that is a balanced rope, and keeps the last 500 versions for undoing. */
#include "../support/collected.h"

enum { VERSIONS = 500, LEAF_BYTES = 48 };

struct rope {
    const struct rope *left, *right;
    const char *text;
    uint32_t leaves, priority;
};

static uint32_t leaves(const struct rope *rope) {
    return rope ? rope->leaves : 0;
}

static const struct rope *with_sides(const struct rope *middle, const struct rope *left,
                                     const struct rope *right) {
    struct rope *rope = new_object(sizeof *rope);
    *rope = (struct rope){left, right, middle->text, leaves(left) + 1 + leaves(right),
                          middle->priority};
    return rope;
}

static const struct rope *join(const struct rope *left, const struct rope *right) {
    if (!left || !right)
        return left ? left : right;
    return left->priority > right->priority
               ? with_sides(left, left->left, join(left->right, right))
               : with_sides(right, join(left, right->left), right->right);
}

static const struct rope *first(const struct rope *rope, size_t count) {
    if (count == 0 || count >= leaves(rope))
        return count ? rope : NULL;
    size_t before = leaves(rope->left);
    return count <= before ? first(rope->left, count)
                           : with_sides(rope, rope->left, first(rope->right, count - before - 1));
}

static const struct rope *after(const struct rope *rope, size_t count) {
    if (count == 0 || count >= leaves(rope))
        return count ? NULL : rope;
    size_t before = leaves(rope->left);
    return count > before ? after(rope->right, count - before - 1)
                          : with_sides(rope, after(rope->left, count), rope->right);
}

static const struct rope *typed(uint64_t *random) {
    size_t length = 1 + random_below(random, LEAF_BYTES);
    struct rope leaf = {.text = memset(new_bytes(length), (int)length, length),
                        .priority = (uint32_t)random_next(random)};
    return with_sides(&leaf, NULL, NULL);
}

uint64_t workload(void) {
    uint64_t random = 21, sum = 0;
    const struct rope **versions = new_object(VERSIONS * sizeof(void *)), *text = NULL;
    for (size_t left = scaled(150000); left; left--)
        text = join(text, typed(&random));
    for (size_t edit = 0, cursor = 0; edit < scaled(250000); edit++) {
        cursor = edit % 16 ? (cursor + 1) % leaves(text) : random_below(&random, leaves(text));
        text = join(join(first(text, cursor), typed(&random)), after(text, cursor + 1));
        versions[edit % VERSIONS] = text;
        sum = fold(sum, leaves(text->left) + (uint64_t)text->text[0]);
    }
    return fold(sum, leaves(versions[0]));
}
