/* From a snapshot to a report: symbolize what will be shown, suppress, and merge. */
#include "cli/snapshot.h"

#include <stdlib.h>

#include "cli/symbolizer.h"

struct named_stack {
    bool wanted;
    stack_id id;
};

struct conversion {
    const struct snapshot *snapshot;
    struct symbolizer symbolizer;
    struct named_stack *stacks; /* by the snapshot's stack numbers */
};

static struct named_stack *named(const struct conversion *conversion, uint32_t raw_id) {
    return &conversion->stacks[snapshot_stack_number(conversion->snapshot, raw_id)];
}

static void want_group(struct conversion *conversion, const struct raw_group *group) {
    named(conversion, group->totals.stack)->wanted = true;
    named(conversion, group->totals.owner_stack)->wanted = true;
    named(conversion, group->totals.freed_stack)->wanted = true;
    for (size_t i = 0; i < group->steps.count; i++)
        named(conversion, snapshot_step(group->steps, i).stack)->wanted = true;
    if (group->has_path && group->path.root == SNAPSHOT_ROOT_GLOBAL)
        symbolizer_want(&conversion->symbolizer, group->path.place, false);
}

static stack_id name_stack(const struct symbolizer *symbolizer, struct packed_array raw,
                           frame_list *frames) {
    frames->count = 0;
    for (size_t i = 0; i < raw.count; i++) {
        const frame_list *found = &symbolizer_get(symbolizer, snapshot_frame(raw, i))->frames;
        for (size_t j = 0; j < found->count; j++)
            VECTOR_PUSH(*frames, found->items[j]);
    }
    return stack_add(frames);
}

static void name_wanted_stacks(struct conversion *conversion) {
    const struct packed_array *raw = conversion->snapshot->stacks.items;
    size_t count = conversion->snapshot->stacks.count;
    for (size_t number = 0; number < count; number++)
        for (size_t i = 0; conversion->stacks[number].wanted && i < raw[number].count; i++)
            symbolizer_want(&conversion->symbolizer, snapshot_frame(raw[number], i), true);
    symbolizer_resolve(&conversion->symbolizer);
    frame_list scratch = {0};
    for (size_t number = 0; number < count; number++)
        if (conversion->stacks[number].wanted)
            conversion->stacks[number].id =
                name_stack(&conversion->symbolizer, raw[number], &scratch);
    free(scratch.items);
}

static struct path *name_path(const struct conversion *conversion, const struct raw_group *group) {
    struct path *path = zeroed_array(1, sizeof *path);
    *path = (struct path){.root = group->path.root,
                          .name = intern(group->path.thread_name),
                          .module = "",
                          .offset = snapshot_place_offset(group->path.place),
                          .thread = group->path.thread};
    if (path->root == SNAPSHOT_ROOT_GLOBAL) {
        snapshot_place place = group->path.place;
        const struct resolved_place *variable = symbolizer_get(&conversion->symbolizer, place);
        path->module = conversion->snapshot->modules.items[snapshot_place_module(place)].path;
        path->name = variable->symbol;
        path->offset = *variable->symbol ? variable->symbol_offset : path->offset;
    }
    for (size_t i = 0; i < group->steps.count; i++) {
        struct snapshot_step raw = snapshot_step(group->steps, i);
        struct step step = {{(int64_t)raw.bytes, (int64_t)raw.blocks},
                            (int64_t)raw.offset,
                            named(conversion, raw.stack)->id};
        VECTOR_PUSH(path->steps, step);
    }
    return path;
}

static void add_site(struct report *report, const struct conversion *conversion,
                     const struct raw_group *group, struct suppressions *suppressions) {
    struct site site = {.kind = group->totals.kind,
                        .stack = named(conversion, group->totals.stack)->id,
                        .amount = {(int64_t)group->totals.bytes, (int64_t)group->totals.blocks}};
    if (snapshot_kind_is_misuse(site.kind)) {
        site.allocated = named(conversion, group->totals.owner_stack)->id;
        site.freed = named(conversion, group->totals.freed_stack)->id;
    }
    struct suppressed *rule = NULL;
    if (site.kind != SNAPSHOT_LIVE && report->reason != SNAPSHOT_ONE_BLOCK) {
        stack_id owner = named(conversion, group->totals.owner_stack)->id;
        rule = suppressions_match(suppressions, site.stack);
        rule = rule ? rule : suppressions_match(suppressions, owner);
    }
    if (rule) {
        amount_add(&rule->amount, site.amount);
    } else {
        site.path = group->has_path ? name_path(conversion, group) : NULL;
        VECTOR_PUSH(report->sites, site);
    }
}

static bool is_shown(const struct raw_group *group, bool with_live) {
    return with_live || group->totals.kind != SNAPSHOT_LIVE;
}

struct report snapshot_to_report(const struct snapshot *snapshot, struct suppressions *suppressions,
                                 bool with_live) {
    const struct raw_group *groups = snapshot->groups.items;
    struct conversion conversion = {
        .snapshot = snapshot,
        .symbolizer.modules = snapshot->modules.items,
        .stacks = zeroed_array(snapshot->stacks.count, sizeof *conversion.stacks)};
    for (size_t i = 0; i < snapshot->groups.count; i++)
        if (is_shown(&groups[i], with_live))
            want_group(&conversion, &groups[i]);
    name_wanted_stacks(&conversion);

    struct report report = {.program = snapshot->program,
                            .pid = snapshot->process.pid,
                            .reason = snapshot->process.reason};
    for (size_t i = 0; i < snapshot->groups.count; i++)
        if (is_shown(&groups[i], with_live))
            add_site(&report, &conversion, &groups[i], suppressions);
    report_merge_sites(&report);
    for (size_t i = 0; i < snapshot->modules.count; i++)
        if (*snapshot->modules.items[i].path)
            VECTOR_PUSH(report.modules, snapshot->modules.items[i]);
    for (size_t i = 0; i < suppressions->rules.count; i++)
        if (suppressions->rules.items[i].amount.blocks)
            VECTOR_PUSH(report.suppressed, suppressions->rules.items[i]);
    free(conversion.stacks);
    return report;
}
