/* Adds blocks up by kind and stack. */
#ifndef CGC_LEAK_TALLY_H
#define CGC_LEAK_TALLY_H

#include "leak/blocks.h"

/* All zeros is an empty tally. */
struct tally {
    struct snapshot_group *groups; /* a hash table, until it is sorted */
    size_t count, capacity;
    bool is_incomplete;
};

void tally_add(struct tally *tally, enum snapshot_kind kind, const struct checked_block *block,
               stack_id owner);
void tally_add_group(struct tally *tally, const struct snapshot_group *more);
/* Puts the groups first, by kind and then largest first. Nothing can be added afterwards. */
void tally_sort(struct tally *tally);
void tally_free(struct tally *tally);

#endif
