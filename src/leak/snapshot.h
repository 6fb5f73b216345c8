/* Writes findings in the format of base/snapshot_format.h. Needs the stacks lock. */
#ifndef CGC_LEAK_SNAPSHOT_H
#define CGC_LEAK_SNAPSHOT_H

#include "leak/buffer.h"
#include "leak/depot.h"

struct snapshot {
    struct buffer bytes;
    uint8_t *has_stack; /* by id, while it is being written */
    size_t stacks;
    uint32_t modules; /* written so far */
};

/* False without memory. `suppressions` may be NULL. */
bool snapshot_begin(struct snapshot *snapshot, enum snapshot_reason reason,
                    const char *suppressions);
void snapshot_add_group(struct snapshot *snapshot, const struct snapshot_group *group);
/* The same with a path, whose steps are struct snapshot_step. */
void snapshot_add_explained_group(struct snapshot *snapshot, const struct snapshot_group *group,
                                  const struct snapshot_path *path, const struct buffer *steps);
/* False if memory ran out on the way. Either way the caller frees `bytes`. */
bool snapshot_end(struct snapshot *snapshot);

#endif
