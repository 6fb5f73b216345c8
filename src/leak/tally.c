/* The table of groups, and its sort: qsort would allocate. */
#include "leak/tally.h"

#include "os/meta.h"

enum { FIRST_CAPACITY = 1 << 8 };

static struct snapshot_group *entry_for(const struct tally *tally,
                                        const struct snapshot_group *like) {
    uint64_t stacks = (uint64_t)like->owner_stack << 32 | like->stack;
    for (size_t i = depot_hash_place(stacks * SNAPSHOT_KINDS + like->kind);; i++) {
        struct snapshot_group *group = &tally->groups[i & (tally->capacity - 1)];
        if (!group->blocks ||
            (group->stack == like->stack && group->owner_stack == like->owner_stack &&
             group->freed_stack == like->freed_stack && group->kind == like->kind))
            return group;
    }
}

static bool grow(struct tally *tally) {
    struct tally grown = *tally;
    grown.capacity = tally->capacity ? 2 * tally->capacity : FIRST_CAPACITY;
    grown.groups = meta_alloc(grown.capacity * sizeof *grown.groups);
    if (!grown.groups)
        return false;
    for (size_t i = 0; i < tally->capacity; i++) {
        const struct snapshot_group *group = &tally->groups[i];
        if (group->blocks)
            *entry_for(&grown, group) = *group;
    }
    tally_free(tally);
    *tally = grown;
    return true;
}

void tally_add_group(struct tally *tally, const struct snapshot_group *more) {
    if (tally->count >= tally->capacity / 2 && !grow(tally)) {
        tally->is_incomplete = true;
        return;
    }
    struct snapshot_group *group = entry_for(tally, more);
    if (group->blocks) {
        group->blocks += more->blocks;
        group->bytes += more->bytes;
    } else {
        *group = *more;
        tally->count++;
    }
}

void tally_add(struct tally *tally, enum snapshot_kind kind, const struct checked_block *block,
               stack_id owner) {
    tally_add_group(tally, &(struct snapshot_group){.bytes = block->size,
                                                    .blocks = 1,
                                                    .kind = kind,
                                                    .stack = block->stack,
                                                    .owner_stack = owner});
}

static bool comes_before(const struct snapshot_group *a, const struct snapshot_group *b) {
    if (a->kind != b->kind)
        return a->kind < b->kind;
    return a->bytes != b->bytes ? a->bytes > b->bytes : a->stack < b->stack;
}

static void sift_down(struct snapshot_group *heap, size_t count, size_t at,
                      struct snapshot_group group) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(&heap[child], &heap[child + 1]);
        if (!comes_before(&group, &heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = group;
}

void tally_sort(struct tally *tally) {
    struct snapshot_group *groups = tally->groups;
    size_t count = 0;
    for (size_t i = 0; i < tally->capacity; i++)
        if (groups[i].blocks)
            groups[count++] = groups[i];
    for (size_t at = count / 2; at-- > 0;)
        sift_down(groups, count, at, groups[at]);
    while (count-- > 1) {
        struct snapshot_group displaced = groups[count];
        groups[count] = groups[0];
        sift_down(groups, count, 0, displaced);
    }
}

void tally_free(struct tally *tally) {
    meta_free(tally->groups, tally->capacity * sizeof *tally->groups);
    *tally = (struct tally){0};
}
