/* Reading a saved JSON report. Unknown fields are skipped, so that later releases can add some. */
#include "cli/formats.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/json.h"

static bool is(const char *key, const char *name) {
    return strcmp(key, name) == 0;
}

static uint32_t read_choice(struct json_reader *reader, const char *const *names, uint32_t count) {
    const char *name = json_string(reader);
    for (uint32_t i = 0; i < count; i++)
        if (strcasecmp(name, names[i]) == 0)
            return i;
    json_fail(reader, formatted("\"%.40s\" is not a value such as \"%s\"", name, names[0]));
}

static int64_t read_count(struct json_reader *reader) {
    int64_t count = json_integer(reader);
    if (count < 0)
        json_fail(reader, "a number is negative");
    return count;
}

/* Reads the value of `key` if it is part of an amount, and skips it otherwise. */
static void read_amount_or_skip(struct json_reader *reader, const char *key,
                                struct amount *amount) {
    if (is(key, "bytes"))
        amount->bytes = read_count(reader);
    else if (is(key, "blocks"))
        amount->blocks = read_count(reader);
    else
        json_skip(reader);
}

#define READ_LIST(reader, vector, read_item)               \
    for (json_enter(reader, '['); json_next_item(reader);) \
    VECTOR_PUSH(vector, read_item(reader))

static frame_id read_frame(struct json_reader *reader) {
    const char *unknown = intern("");
    struct frame frame = {.function = unknown, .file = unknown, .module = unknown};
    for (const char *key = json_first_key(reader); key; key = json_next_key(reader)) {
        if (is(key, "function"))
            frame.function = intern(json_string(reader));
        else if (is(key, "file"))
            frame.file = intern(json_string(reader));
        else if (is(key, "module"))
            frame.module = intern(json_string(reader));
        else if (is(key, "line"))
            frame.line = (uint32_t)read_count(reader);
        else if (is(key, "offset"))
            frame.offset = (uint64_t)read_count(reader);
        else if (is(key, "inlined"))
            frame.inlined = json_boolean(reader);
        else
            json_skip(reader);
    }
    return frame_add(frame);
}

static stack_id read_stack(struct json_reader *reader) {
    frame_list frames = {0};
    READ_LIST(reader, frames, read_frame);
    stack_id stack = stack_add(&frames);
    free(frames.items);
    return stack;
}

static struct step read_step(struct json_reader *reader) {
    struct step step = {.stack = stack_add(&(frame_list){0})};
    for (const char *key = json_first_key(reader); key; key = json_next_key(reader)) {
        if (is(key, "offset"))
            step.offset = read_count(reader);
        else if (is(key, "stack"))
            step.stack = read_stack(reader);
        else
            read_amount_or_skip(reader, key, &step.run);
    }
    return step;
}

static struct path *read_path(struct json_reader *reader) {
    struct path *path = zeroed_array(1, sizeof *path);
    path->name = path->module = "";
    for (const char *key = json_first_key(reader); key; key = json_next_key(reader)) {
        if (is(key, "root"))
            path->root = read_choice(reader, root_names, SNAPSHOT_ROOTS);
        else if (is(key, "name"))
            path->name = intern(json_string(reader));
        else if (is(key, "module"))
            path->module = intern(json_string(reader));
        else if (is(key, "offset"))
            path->offset = (uint64_t)read_count(reader);
        else if (is(key, "thread"))
            path->thread = (uint32_t)read_count(reader);
        else if (is(key, "steps"))
            READ_LIST(reader, path->steps, read_step);
        else
            json_skip(reader);
    }
    return path;
}

static struct site read_site(struct json_reader *reader) {
    struct site site = {.kind = SNAPSHOT_KINDS, .stack = TABLE_ABSENT, .amount = {-1, -1}};
    for (const char *key = json_first_key(reader); key; key = json_next_key(reader)) {
        if (is(key, "kind"))
            site.kind = read_choice(reader, kind_names, SNAPSHOT_KINDS);
        else if (is(key, "stack"))
            site.stack = read_stack(reader);
        else if (is(key, "allocated"))
            site.allocated = read_stack(reader);
        else if (is(key, "freed"))
            site.freed = read_stack(reader);
        else if (is(key, "path"))
            site.path = read_path(reader);
        else
            read_amount_or_skip(reader, key, &site.amount);
    }
    if (site.kind == SNAPSHOT_KINDS || site.stack == TABLE_ABSENT || site.amount.bytes < 0 ||
        site.amount.blocks < 0)
        json_fail(reader, "a site needs \"kind\", \"bytes\", \"blocks\" and \"stack\"");
    return site;
}

static struct module read_module(struct json_reader *reader) {
    struct module module = {"", ""};
    for (const char *key = json_first_key(reader); key; key = json_next_key(reader)) {
        if (is(key, "path"))
            module.path = intern(json_string(reader));
        else if (is(key, "build_id"))
            module.build_id = intern(json_string(reader));
        else
            json_skip(reader);
    }
    return module;
}

static struct suppressed read_suppressed(struct json_reader *reader) {
    struct suppressed suppressed = {.pattern = ""};
    for (const char *key = json_first_key(reader); key; key = json_next_key(reader)) {
        if (is(key, "pattern"))
            suppressed.pattern = intern(json_string(reader));
        else
            read_amount_or_skip(reader, key, &suppressed.amount);
    }
    return suppressed;
}

static void read_version(struct json_reader *reader) {
    int64_t version = json_integer(reader);
    if (version != SAVED_REPORT_VERSION)
        fail("%s is a report of version %" PRId64 "; this cgc reads version %d", reader->path,
             version, SAVED_REPORT_VERSION);
}

static void read_report_field(struct json_reader *reader, const char *key, struct report *report) {
    if (is(key, "version"))
        read_version(reader);
    else if (is(key, "program"))
        report->program = intern(json_string(reader));
    else if (is(key, "pid"))
        report->pid = (uint32_t)read_count(reader);
    else if (is(key, "reason"))
        report->reason = read_choice(reader, reason_names, REPORT_REASONS);
    else if (is(key, "leaks") || is(key, "live"))
        READ_LIST(reader, report->sites, read_site);
    else if (is(key, "modules"))
        READ_LIST(reader, report->modules, read_module);
    else if (is(key, "suppressed"))
        READ_LIST(reader, report->suppressed, read_suppressed);
    else
        json_skip(reader);
}

struct report read_saved_report(const char *path) {
    size_t size;
    char *text = read_file(path, &size);
    if (!text)
        fail("cannot read %s: %s", path, strerror(errno));
    if (size == 0)
        fail("%s is empty: the program is still running, or was killed before its report", path);
    if (strlen(text) != size)
        fail("%s is binary or UTF-16, not a JSON report from cgc", path);
    struct json_reader reader = {.path = path, .next = skip_byte_order_mark(text), .line = 1};
    struct report report = {.program = base_name(path)};
    bool has_version = false;
    bool has_leaks = false;
    for (const char *key = json_first_key(&reader); key; key = json_next_key(&reader)) {
        has_version |= is(key, "version");
        has_leaks |= is(key, "leaks");
        read_report_field(&reader, key, &report);
        if (report.reason == REPORT_COMPARISON)
            fail("%s is a comparison from `cgc diff`; give the reports that it came from", path);
    }
    if (!has_version || !has_leaks)
        json_fail(&reader, "it needs \"version\" and \"leaks\"");
    json_end(&reader);
    free(text);
    report_merge_sites(&report);
    return report;
}
