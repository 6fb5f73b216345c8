/* Splitting a snapshot into its records. A process with a corrupt heap may have written it, so
   nothing in it is trusted. */
#include "cli/snapshot.h"

#include <string.h>

#include "cli/elf_file.h"

struct input {
    const char *data;
    size_t size;
};

static void require(bool condition) {
    if (!condition)
        fail("the snapshot from the checked process is damaged or cut short");
}

static struct input take_bytes(struct input *input, size_t size) {
    require(size <= input->size);
    struct input taken = {input->data, size};
    input->data += size;
    input->size -= size;
    return taken;
}

static void take_struct(struct input *input, void *destination, size_t size) {
    memcpy(destination, take_bytes(input, size).data, size);
}

static const char *take_string(struct input *input) {
    return take_bytes(input, strnlen(input->data, input->size) + 1).data;
}

static struct packed_array take_array(const struct input *input, size_t item_size) {
    require(input->size % item_size == 0);
    return (struct packed_array){input->data, input->size / item_size};
}

snapshot_place snapshot_frame(struct packed_array stack, size_t index) {
    snapshot_place place;
    memcpy(&place, stack.data + index * sizeof place, sizeof place);
    return place;
}

struct snapshot_step snapshot_step(struct packed_array steps, size_t index) {
    struct snapshot_step step;
    memcpy(&step, steps.data + index * sizeof step, sizeof step);
    return step;
}

uint32_t snapshot_stack_number(const struct snapshot *snapshot, uint32_t id) {
    uint32_t number = table_find(&snapshot->stack_ids, &id, sizeof id);
    require(number != TABLE_ABSENT);
    return number;
}

static void require_module_of(const struct snapshot *snapshot, snapshot_place place) {
    require(snapshot_place_module(place) < snapshot->modules.count);
}

static void make_room_for_module(struct snapshot *snapshot, uint32_t id) {
    struct module unknown = {intern(""), ""};
    while (snapshot->modules.count <= id)
        VECTOR_PUSH(snapshot->modules, unknown);
}

static void add_stack(struct snapshot *snapshot, uint32_t id, struct packed_array frames) {
    if (table_add(&snapshot->stack_ids, &id, sizeof id) == snapshot->stacks.count)
        VECTOR_PUSH(snapshot->stacks, frames);
}

static void parse_process(struct snapshot *snapshot, struct input *record) {
    take_struct(record, &snapshot->process, sizeof snapshot->process);
    require(snapshot->process.reason <= SNAPSHOT_MISUSE);
    snapshot->program = take_string(record);
    snapshot->directory = take_string(record);
}

static void parse_module(struct snapshot *snapshot, struct input *record) {
    struct snapshot_module module;
    take_struct(record, &module, sizeof module);
    require(module.id > 0 && module.id <= SNAPSHOT_MAX_MODULE);
    make_room_for_module(snapshot, module.id);
    snapshot->modules.items[module.id] = (struct module){
        intern(take_string(record)), build_id_in_hex(module.build_id, module.build_id_size)};
}

static void parse_stack(struct snapshot *snapshot, struct input *record) {
    struct snapshot_stack stack;
    take_struct(record, &stack, sizeof stack);
    struct packed_array frames = take_array(record, sizeof(snapshot_place));
    for (size_t i = 0; i < frames.count; i++)
        require_module_of(snapshot, snapshot_frame(frames, i));
    add_stack(snapshot, stack.id, frames);
}

static void parse_group(struct snapshot *snapshot, struct input *record) {
    struct raw_group group = {0};
    take_struct(record, &group.totals, sizeof group.totals);
    require(group.totals.kind < SNAPSHOT_KINDS);
    VECTOR_PUSH(snapshot->groups, group);
}

static void parse_path(struct snapshot *snapshot, struct input *record) {
    require(snapshot->groups.count > 0);
    struct raw_group *group = &snapshot->groups.items[snapshot->groups.count - 1];
    take_struct(record, &group->path, sizeof group->path);
    require(group->path.root < SNAPSHOT_ROOTS);
    require_module_of(snapshot, group->path.place);
    group->path.thread_name[sizeof group->path.thread_name - 1] = '\0';
    group->steps = take_array(record, sizeof(struct snapshot_step));
    group->has_path = true;
}

static void parse_suppressions(struct snapshot *snapshot, struct input *record) {
    snapshot->suppressions = allocated(strndup(record->data, record->size));
}

static void (*const parsers[SNAPSHOT_END])(struct snapshot *, struct input *) = {
    [SNAPSHOT_PROCESS] = parse_process, [SNAPSHOT_MODULE] = parse_module,
    [SNAPSHOT_STACK] = parse_stack,     [SNAPSHOT_GROUP] = parse_group,
    [SNAPSHOT_PATH] = parse_path,       [SNAPSHOT_SUPPRESSIONS] = parse_suppressions,
};

void snapshot_parse(struct snapshot *snapshot, const char *data, size_t size) {
    struct input input = {data, size};
    if (memcmp(take_bytes(&input, SNAPSHOT_MAGIC_SIZE).data, SNAPSHOT_MAGIC, SNAPSHOT_MAGIC_SIZE))
        fail("this is not a snapshot from this version of the library");
    *snapshot = (struct snapshot){0};
    make_room_for_module(snapshot, 0);
    add_stack(snapshot, 0, (struct packed_array){0});
    for (;;) {
        struct snapshot_record header;
        take_struct(&input, &header, sizeof header);
        if (header.type == SNAPSHOT_END)
            break;
        require(header.type < SNAPSHOT_END && parsers[header.type]);
        struct input record = take_bytes(&input, header.size);
        parsers[header.type](snapshot, &record);
    }
    require(snapshot->program != NULL);
}
