/* A report with its names resolved: what every format is written from. */
#ifndef CGC_CLI_REPORT_H
#define CGC_CLI_REPORT_H

#include "base/snapshot_format.h"
#include "cli/stacks.h"

/* Signed, because in a comparison a site can gain bytes while it loses blocks. */
struct amount {
    int64_t bytes;
    int64_t blocks;
};

/* See struct snapshot_step. */
struct step {
    struct amount run;
    int64_t offset;
    stack_id stack;
};

/* Why a live site is alive. */
struct path {
    enum snapshot_root root;
    const char *name;   /* of the variable or the thread; may be empty */
    const char *module; /* of the variable; may be empty */
    uint64_t offset;    /* in the variable, else in the module, else an address */
    uint32_t thread;
    VECTOR(struct step) steps;
};

/* All blocks of one kind from one stack. */
struct site {
    enum snapshot_kind kind;
    stack_id stack;
    struct amount amount;
    const struct path *path;   /* may be NULL */
    stack_id allocated, freed; /* for misuse, whose `stack` is that of a free; empty if unknown */
};

struct module {
    const char *path;
    const char *build_id; /* in hex; empty if unknown */
};

/* A suppression, and what it left out. */
struct suppressed {
    const char *pattern;
    struct amount amount;
};

/* The reasons for a snapshot, and one more. */
enum { REPORT_COMPARISON = SNAPSHOT_MISUSE + 1, REPORT_REASONS };

struct report {
    const char *program;
    uint32_t pid;
    uint32_t reason;
    VECTOR(struct site) sites;
    VECTOR(struct module) modules;
    VECTOR(struct suppressed) suppressed;
    int64_t shrunk_bytes; /* in a comparison: what the sites that got smaller gave up */
};

/* As they are spelled in JSON. */
extern const char *const kind_names[SNAPSHOT_KINDS];
extern const char *const root_names[SNAPSHOT_ROOTS];
extern const char *const reason_names[REPORT_REASONS];

void amount_add(struct amount *sum, struct amount more);
/* Adds up the sites with one kind and stack, and sorts them, largest first. */
void report_merge_sites(struct report *report);
struct amount report_total(const struct report *report, enum snapshot_kind kind);
struct amount report_lost(const struct report *report);
/* Protect mode's bad frees and writes. A dangling pointer that is never used is no error. */
int64_t report_errors(const struct report *report);
/* Leaks, or such errors. */
bool report_has_faults(const struct report *report);
/* For instance "global variable cache+16 in server". The caller frees it. */
char *path_describe_root(const struct path *path);

#endif
