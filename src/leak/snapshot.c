/* Lays out the records. A stack or a module is written just before the first record to need it. */
#include "leak/snapshot.h"

#include <string.h>
#include <unistd.h>

#include "leak/modules.h"
#include "leak/start_up.h"
#include "os/meta.h"

static void add_record(struct snapshot *snapshot, enum snapshot_record_type type, const void *head,
                       size_t head_size, size_t tail_size) {
    struct snapshot_record record = {type, head_size + tail_size};
    buffer_append(&snapshot->bytes, &record, sizeof record);
    buffer_append(&snapshot->bytes, head, head_size);
}

static void add_text(struct snapshot *snapshot, const char *text) {
    buffer_append(&snapshot->bytes, text, strlen(text) + 1);
}

static void add_new_modules(struct snapshot *snapshot) {
    while (snapshot->modules < modules_count()) {
        const struct module *module = modules_get(++snapshot->modules);
        add_record(snapshot, SNAPSHOT_MODULE, &module->identity, sizeof module->identity,
                   strlen(module->path) + 1);
        add_text(snapshot, module->path);
    }
}

static void add_stack(struct snapshot *snapshot, stack_id id) {
    if (!id || snapshot->has_stack[id])
        return;
    snapshot->has_stack[id] = true;
    snapshot_place places[STACK_DEPTH];
    size_t size = stack_places(id, places) * sizeof *places;
    add_record(snapshot, SNAPSHOT_STACK, &(struct snapshot_stack){id},
               sizeof(struct snapshot_stack), size);
    buffer_append(&snapshot->bytes, places, size);
}

bool snapshot_begin(struct snapshot *snapshot, enum snapshot_reason reason,
                    const char *suppressions) {
    *snapshot = (struct snapshot){.stacks = (size_t)depot.last + 1};
    snapshot->has_stack = meta_alloc(snapshot->stacks);
    if (!snapshot->has_stack)
        return false;
    buffer_append(&snapshot->bytes, SNAPSHOT_MAGIC, SNAPSHOT_MAGIC_SIZE);
    struct snapshot_process process = {.pid = getpid(), .reason = reason};
    add_record(snapshot, SNAPSHOT_PROCESS, &process, sizeof process,
               strlen(start_up.program) + 1 + strlen(start_up.directory) + 1);
    add_text(snapshot, start_up.program);
    add_text(snapshot, start_up.directory);
    if (suppressions)
        add_record(snapshot, SNAPSHOT_SUPPRESSIONS, suppressions, strlen(suppressions), 0);
    return true;
}

void snapshot_add_group(struct snapshot *snapshot, const struct snapshot_group *group) {
    add_new_modules(snapshot);
    add_stack(snapshot, group->stack);
    add_stack(snapshot, group->owner_stack);
    add_stack(snapshot, group->freed_stack);
    add_record(snapshot, SNAPSHOT_GROUP, group, sizeof *group, 0);
}

void snapshot_add_explained_group(struct snapshot *snapshot, const struct snapshot_group *group,
                                  const struct snapshot_path *path, const struct buffer *steps) {
    add_new_modules(snapshot);
    const struct snapshot_step *step = steps->data;
    for (size_t i = 0; i < BUFFER_COUNT(*steps, *step); i++)
        add_stack(snapshot, step[i].stack);
    snapshot_add_group(snapshot, group);
    add_record(snapshot, SNAPSHOT_PATH, path, sizeof *path, steps->size);
    buffer_append(&snapshot->bytes, steps->data, steps->size);
}

bool snapshot_end(struct snapshot *snapshot) {
    add_record(snapshot, SNAPSHOT_END, "", 0, 0);
    meta_free(snapshot->has_stack, snapshot->stacks);
    return !snapshot->bytes.is_incomplete;
}
