/* A snapshot as read from a checked process, before any name is looked up. */
#ifndef CGC_CLI_SNAPSHOT_H
#define CGC_CLI_SNAPSHOT_H

#include "cli/report.h"
#include "cli/suppressions.h"

/* Items in the snapshot's bytes, where they may not be aligned. */
struct packed_array {
    const char *data;
    size_t count;
};

struct raw_group {
    struct snapshot_group totals;
    bool has_path;
    struct snapshot_path path;
    struct packed_array steps;
};

struct snapshot {
    struct snapshot_process process;
    const char *program;
    const char *directory;
    char *suppressions;            /* the program's own; may be NULL */
    VECTOR(struct module) modules; /* by id */
    struct table stack_ids;
    VECTOR(struct packed_array) stacks; /* by number in `stack_ids` */
    VECTOR(struct raw_group) groups;
};

/* Checks every reference in `data`, which the snapshot goes on pointing into. */
void snapshot_parse(struct snapshot *snapshot, const char *data, size_t size);
uint32_t snapshot_stack_number(const struct snapshot *snapshot, uint32_t id);
snapshot_place snapshot_frame(struct packed_array stack, size_t index);
struct snapshot_step snapshot_step(struct packed_array steps, size_t index);

/* Looks up names and applies suppressions. Live sites are left out unless `with_live`. */
struct report snapshot_to_report(const struct snapshot *snapshot, struct suppressions *suppressions,
                                 bool with_live);

#endif
