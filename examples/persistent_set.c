/* A set whose versions share their nodes, so that only a collector knows when one can go. */
#include <cgc.h>
#include <stdio.h>
#include <stdlib.h>

struct set {
    const struct set *left, *right;
    long key;
};

static const struct set *make(const struct set *left, long key, const struct set *right) {
    struct set *set = GC_malloc(sizeof *set);
    if (!set)
        abort();
    *set = (struct set){left, right, key};
    return set;
}

/* A new version with `key` in it. The old one stays valid for as long as anything points to it. */
static const struct set *with(const struct set *set, long key) {
    if (!set)
        return make(NULL, key, NULL);
    if (key < set->key)
        return make(with(set->left, key), set->key, set->right);
    return make(set->left, set->key, key > set->key ? with(set->right, key) : set->right);
}

static long size(const struct set *set) {
    return set ? size(set->left) + 1 + size(set->right) : 0;
}

int main(void) {
    const struct set *set = NULL;
    for (int i = 0; i < 1000000; i++)
        set = with(set, random() % 10000);

    printf("%ld keys; allocated %zu MiB in a heap of %zu MiB\n", size(set),
           GC_get_total_bytes() >> 20, GC_get_heap_size() >> 20);
    return 0;
}
