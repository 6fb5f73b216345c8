/* Examines the heap and writes down what a report will say. */
#ifndef CGC_LEAK_FINDINGS_H
#define CGC_LEAK_FINDINGS_H

#include "leak/snapshot.h"
#include "os/thread_state.h"

struct question {
    enum snapshot_reason reason;
    struct thread_state self;
    uint32_t token;              /* for a request from outside */
    uintptr_t address;           /* for SNAPSHOT_ONE_BLOCK */
    struct snapshot_group fault; /* for SNAPSHOT_AT_FAULT */
    const char *suppressions;    /* the program's own, or NULL */
};

struct findings {
    struct snapshot snapshot;
    const char *failure; /* NULL, or why there is no snapshot */
    bool is_alive;       /* for SNAPSHOT_ONE_BLOCK */
    bool lacks_kernel_data;
};

/* Needs the cycle lock and the stacks lock. The caller frees the snapshot's bytes. */
void findings_gather(struct findings *findings, const struct question *question);

#endif
