/* Merging, ordering and adding up the sites of a report. */
#include "cli/report.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const kind_names[SNAPSHOT_KINDS] = {
    [SNAPSHOT_DIRECT] = "direct",
    [SNAPSHOT_INDIRECT] = "indirect",
    [SNAPSHOT_LIVE] = "live",
    [SNAPSHOT_DOUBLE_FREE] = "double-free",
    [SNAPSHOT_INVALID_FREE] = "invalid-free",
    [SNAPSHOT_WRITE_AFTER_FREE] = "write-after-free",
    [SNAPSHOT_DANGLING] = "dangling",
};

const char *const root_names[SNAPSHOT_ROOTS] = {
    [SNAPSHOT_ROOT_GLOBAL] = "global",     [SNAPSHOT_ROOT_STACK] = "stack",
    [SNAPSHOT_ROOT_REGISTER] = "register", [SNAPSHOT_ROOT_THREAD_LOCAL] = "thread-local",
    [SNAPSHOT_ROOT_MAPPING] = "mapping",   [SNAPSHOT_ROOT_KEPT] = "kept",
};

const char *const reason_names[REPORT_REASONS] = {
    [SNAPSHOT_AT_EXIT] = "exit",     [SNAPSHOT_ON_REQUEST] = "request",
    [SNAPSHOT_LEAK_CHECK] = "check", [SNAPSHOT_ONE_BLOCK] = "block",
    [SNAPSHOT_AT_FAULT] = "fault",   [SNAPSHOT_MISUSE] = "protect",
    [REPORT_COMPARISON] = "diff",
};

void amount_add(struct amount *sum, struct amount more) {
    if (__builtin_add_overflow(sum->bytes, more.bytes, &sum->bytes) ||
        __builtin_add_overflow(sum->blocks, more.blocks, &sum->blocks))
        fail("the report's sizes add up to more than any process can hold");
}

static int compare_keys(const struct site *one, const struct site *other) {
    int order = COMPARE(one->kind, other->kind);
    order = order ? order : COMPARE(one->stack, other->stack);
    order = order ? order : COMPARE(one->allocated, other->allocated);
    return order ? order : COMPARE(one->freed, other->freed);
}

static int by_identity(const void *first, const void *second) {
    const struct site *one = first;
    const struct site *other = second;
    int order = compare_keys(one, other);
    return order ? order : COMPARE(other->amount.bytes, one->amount.bytes);
}

static int largest_first(const void *first, const void *second) {
    const struct site *one = first;
    const struct site *other = second;
    int order = COMPARE(other->amount.bytes, one->amount.bytes);
    order = order ? order : COMPARE(one->kind, other->kind);
    order = order ? order : COMPARE(other->amount.blocks, one->amount.blocks);
    return order ? order : stack_compare(one->stack, other->stack);
}

void report_merge_sites(struct report *report) {
    struct site *sites = report->sites.items;
    if (report->sites.count == 0)
        return;
    qsort(sites, report->sites.count, sizeof *sites, by_identity);
    struct site *last = sites;
    for (const struct site *site = sites + 1; site < sites + report->sites.count; site++) {
        if (compare_keys(site, last) == 0) {
            amount_add(&last->amount, site->amount);
            last->path = last->path ? last->path : site->path;
        } else {
            *++last = *site;
        }
    }
    report->sites.count = (size_t)(last - sites) + 1;
    qsort(sites, report->sites.count, sizeof *sites, largest_first);
}

struct amount report_total(const struct report *report, enum snapshot_kind kind) {
    struct amount total = {0};
    for (size_t i = 0; i < report->sites.count; i++)
        if (report->sites.items[i].kind == kind)
            amount_add(&total, report->sites.items[i].amount);
    return total;
}

struct amount report_lost(const struct report *report) {
    struct amount lost = report_total(report, SNAPSHOT_DIRECT);
    amount_add(&lost, report_total(report, SNAPSHOT_INDIRECT));
    return lost;
}

int64_t report_errors(const struct report *report) {
    struct amount errors = report_total(report, SNAPSHOT_DOUBLE_FREE);
    amount_add(&errors, report_total(report, SNAPSHOT_INVALID_FREE));
    amount_add(&errors, report_total(report, SNAPSHOT_WRITE_AFTER_FREE));
    return errors.blocks;
}

bool report_has_faults(const struct report *report) {
    struct amount lost = report_lost(report);
    return lost.bytes > 0 || lost.blocks > 0 || report_errors(report) > 0;
}

static char *describe_global(const struct path *path) {
    const char *module = base_name(path->module);
    if (!*path->name)
        return formatted("a global variable at %s+0x%" PRIx64, module, path->offset);
    if (path->offset)
        return formatted("global variable %s+%" PRIu64 " in %s", path->name, path->offset, module);
    return formatted("global variable %s in %s", path->name, module);
}

static char *describe_thread(const char *part, const struct path *path) {
    if (!path->thread)
        return formatted("%s of a thread", part);
    if (!*path->name)
        return formatted("%s of thread %" PRIu32, part, path->thread);
    return formatted("%s of thread %" PRIu32 " (%s)", part, path->thread, path->name);
}

char *path_describe_root(const struct path *path) {
    switch (path->root) {
    case SNAPSHOT_ROOT_GLOBAL:
        return describe_global(path);
    case SNAPSHOT_ROOT_STACK:
        return describe_thread("the stack", path);
    case SNAPSHOT_ROOT_REGISTER:
        return describe_thread("a register", path);
    case SNAPSHOT_ROOT_THREAD_LOCAL:
        return describe_thread("thread-local storage", path);
    case SNAPSHOT_ROOT_MAPPING:
        return formatted("mapped memory at 0x%" PRIx64, path->offset);
    default:
        return formatted("an ignored or uncollectable block");
    }
}
