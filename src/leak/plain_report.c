/* Prints a snapshot's groups in the order in which they were written, which is largest first. */
#include "leak/plain_report.h"

#include <string.h>

#include "base/log.h"
#include "base/options.h"
#include "base/text.h"
#include "leak/depot.h"
#include "leak/modules.h"
#include "leak/start_up.h"

struct printer {
    struct snapshot_process process;
    uint64_t bytes[SNAPSHOT_KINDS], blocks[SNAPSHOT_KINDS];
    bool shows_live;
};

static void print_place(snapshot_place place) {
    uint32_t module = snapshot_place_module(place);
    log_print("%s+0x%zx\n", module ? modules_get(module)->path : "",
              (size_t)snapshot_place_offset(place));
}

static void print_stack(const char *heading, stack_id stack) {
    snapshot_place places[STACK_DEPTH];
    size_t depth = stack_places(stack, places);
    log_print("%s", stack ? heading : "");
    for (size_t i = 0; i < depth; i++) {
        log_print("    #%zu ", i);
        print_place(places[i] - 1); /* inside the call, as addr2line wants it */
    }
}

static void print_group(struct printer *printer, const struct snapshot_group *group) {
    static const char *const kinds[SNAPSHOT_KINDS] = {"directly lost",
                                                      "indirectly lost",
                                                      "live",
                                                      "freed again",
                                                      "freed by an invalid pointer",
                                                      "written after free",
                                                      "freed but still pointed to"};
    bool is_misuse = snapshot_kind_is_misuse(group->kind);
    printer->bytes[group->kind] += group->bytes;
    printer->blocks[group->kind] += group->blocks;
    if (group->kind == SNAPSHOT_LIVE && !printer->shows_live)
        return;
    log_print("\n%zu byte%s in %zu block%s %s%s", (size_t)group->bytes, plural(group->bytes),
              (size_t)group->blocks, plural(group->blocks), kinds[group->kind],
              group->stack ? "" : "\n");
    print_stack(is_misuse ? ", freed at:\n" : ", allocated at:\n", group->stack);
    if (is_misuse) {
        print_stack("  first freed at:\n", group->freed_stack);
        print_stack("  allocated at:\n", group->owner_stack);
    }
}

static void print_path(const char *record, size_t size) {
    static const char *const roots[] = {"a global variable at ", "a stack",    "a register",
                                        "thread-local storage",  "memory at ", "a kept block"};
    struct snapshot_path path;
    memcpy(&path, record, sizeof path);
    log_print("  kept alive by %s%s", roots[path.root], path.place ? "" : "\n");
    if (path.place)
        print_place(path.place);
    struct snapshot_step step;
    for (size_t at = sizeof path; at < size; at += sizeof step) {
        memcpy(&step, record + at, sizeof step);
        log_print("    -> %zu block%s of %zu bytes%s", (size_t)step.blocks, plural(step.blocks),
                  (size_t)step.bytes, step.stack ? " from " : "\n");
        if (step.stack)
            print_place(depot_stack(step.stack)->place - 1);
    }
}

static void print_record(struct printer *printer, struct snapshot_record record, const char *body) {
    struct snapshot_group group;
    if (record.type == SNAPSHOT_PROCESS) {
        memcpy(&printer->process, body, sizeof printer->process);
        printer->shows_live = options.live || printer->process.reason == SNAPSHOT_ON_REQUEST ||
                              printer->process.reason == SNAPSHOT_ONE_BLOCK ||
                              printer->process.reason == SNAPSHOT_MISUSE;
    } else if (record.type == SNAPSHOT_GROUP) {
        print_group(printer, memcpy(&group, body, sizeof group));
    } else if (record.type == SNAPSHOT_PATH && printer->shows_live) {
        print_path(body, record.size);
    }
}

enum render_status print_plain_report(const struct buffer *snapshot) {
    struct printer printer = {0};
    struct snapshot_record record;
    const char *bytes = snapshot->data;
    for (size_t at = SNAPSHOT_MAGIC_SIZE; at < snapshot->size; at += sizeof record + record.size) {
        memcpy(&record, bytes + at, sizeof record);
        print_record(&printer, record, bytes + at + sizeof record);
    }
    size_t direct = printer.bytes[SNAPSHOT_DIRECT], indirect = printer.bytes[SNAPSHOT_INDIRECT];
    size_t blocks = printer.blocks[SNAPSHOT_DIRECT] + printer.blocks[SNAPSHOT_INDIRECT];
    enum snapshot_reason reason = printer.process.reason;
    if (reason == SNAPSHOT_ONE_BLOCK || (reason == SNAPSHOT_LEAK_CHECK && !blocks))
        return RENDER_NO_LEAKS;
    if (options_name_report_files() || options.suppressions)
        log_print("\ncgc: the cgc command could not be run: no file was saved and no leak "
                  "suppressed\n");
    if (snapshot_reason_is_misuse(reason)) {
        size_t errors = printer.blocks[SNAPSHOT_DOUBLE_FREE] +
                        printer.blocks[SNAPSHOT_INVALID_FREE] +
                        printer.blocks[SNAPSHOT_WRITE_AFTER_FREE];
        log_print("\ncgc: %s (pid %u): %zu error%s\n", start_up.program, printer.process.pid,
                  errors, plural(errors));
        return errors ? RENDER_LEAKS : RENDER_NO_LEAKS;
    }
    log_print("\ncgc: %s (pid %u): %zu byte%s in %zu block%s lost (%zu direct, %zu indirect)\n",
              start_up.program, printer.process.pid, direct + indirect, plural(direct + indirect),
              blocks, plural(blocks), direct, indirect);
    return blocks ? RENDER_LEAKS : RENDER_NO_LEAKS;
}
