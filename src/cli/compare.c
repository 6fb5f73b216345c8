/* Pairing the sites of two reports. Within one build a site is its exact stack. A rebuild moves
   lines and addresses, so a site is then the names of its functions. */
#include "cli/compare.h"

#include <stdlib.h>
#include <string.h>

struct comparison {
    bool by_names;
    struct table keys;
    VECTOR(struct site) changes; /* by key */
};

static bool was_rebuilt_or_moved(const struct report *earlier, const struct report *later) {
    bool changed = false;
    for (size_t i = 0; i < earlier->modules.count && !changed; i++) {
        const struct module *old = &earlier->modules.items[i];
        bool same_name = false;
        bool same_module = false;
        for (size_t j = 0; j < later->modules.count; j++) {
            const struct module *new = &later->modules.items[j];
            same_name |= strcmp(base_name(old->path), base_name(new->path)) == 0;
            same_module |= !strcmp(old->path, new->path) && !strcmp(old->build_id, new->build_id);
        }
        changed = same_name && !same_module;
    }
    return changed || strcmp(base_name(earlier->program), base_name(later->program)) != 0;
}

static stack_id names_only(stack_id id) {
    struct stack stack = stack_get(id);
    const char *unknown = intern("");
    frame_list names = {0};
    for (size_t i = 0; i < stack.depth; i++) {
        struct frame name = {
            .function = intern(frame_label(stack.frames[i])), .file = unknown, .module = unknown};
        VECTOR_PUSH(names, frame_add(name));
    }
    id = stack_add(&names);
    free(names.items);
    return id;
}

/* The first site with a key gives the change its stack and path. */
static void add_sites(struct comparison *comparison, const struct report *report, int64_t sign) {
    for (size_t i = 0; i < report->sites.count; i++) {
        const struct site *site = &report->sites.items[i];
        uint32_t key[] = {site->kind, comparison->by_names ? names_only(site->stack) : site->stack};
        uint32_t number = table_add(&comparison->keys, key, sizeof key);
        struct site unchanged = *site;
        unchanged.amount = (struct amount){0};
        if (number >= comparison->changes.count)
            VECTOR_PUSH(comparison->changes, unchanged);
        amount_add(&comparison->changes.items[number].amount,
                   (struct amount){sign * site->amount.bytes, sign * site->amount.blocks});
    }
}

struct report compare_reports(const struct report *earlier, const struct report *later) {
    struct comparison comparison = {.by_names = was_rebuilt_or_moved(earlier, later)};
    if (comparison.by_names)
        complain("the reports come from different builds, so sites are paired by function names");
    add_sites(&comparison, later, 1);
    add_sites(&comparison, earlier, -1);
    struct report growth = {
        .program = later->program, .pid = later->pid, .reason = REPORT_COMPARISON};
    struct amount shrunk = {0};
    for (size_t i = 0; i < comparison.changes.count; i++) {
        struct site change = comparison.changes.items[i];
        if (change.amount.bytes > 0)
            VECTOR_PUSH(growth.sites, change);
        else
            amount_add(&shrunk, (struct amount){.bytes = -change.amount.bytes});
    }
    growth.shrunk_bytes = shrunk.bytes;
    free(comparison.changes.items);
    table_clear(&comparison.keys);
    report_merge_sites(&growth);
    return growth;
}
