/* The saved report, as docs/leaks.md describes it. Within a version, fields are only added. */
#include "cli/formats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/json.h"

struct writer {
    FILE *out;
    char **frames; /* each frame's JSON, by id, made when first needed */
};

static void put_text_field(FILE *out, const char *before, const char *name, const char *text) {
    fprintf(out, "%s\"%s\": ", before, name);
    json_put_string(out, text);
}

static void put_amount(FILE *out, const char *before, struct amount amount) {
    fprintf(out, "%s\"bytes\": %" PRId64 ", \"blocks\": %" PRId64, before, amount.bytes,
            amount.blocks);
}

static char *frame_as_json(const struct frame *frame) {
    char *text;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    put_text_field(out, "{", "function", frame->function);
    put_text_field(out, ", ", "file", frame->file);
    fprintf(out, ", \"line\": %" PRIu32, frame->line);
    put_text_field(out, ", ", "module", frame->module);
    if (frame->offset)
        fprintf(out, ", \"offset\": %" PRIu64, frame->offset);
    fputs(frame->inlined ? ", \"inlined\": true}" : "}", out);
    fclose(out);
    return allocated(text);
}

static void put_stack(const struct writer *writer, const char *name, stack_id id) {
    struct stack stack = stack_get(id);
    fprintf(writer->out, ", \"%s\": [", name);
    for (size_t i = 0; i < stack.depth; i++) {
        char **text = &writer->frames[stack.frames[i]];
        *text = *text ? *text : frame_as_json(frame_get(stack.frames[i]));
        fputs(i ? ",\n    " : "\n    ", writer->out);
        fputs(*text, writer->out);
    }
    fputc(']', writer->out);
}

static void put_path(const struct writer *writer, const struct path *path) {
    FILE *out = writer->out;
    put_text_field(out, ",\n   \"path\": {", "root", root_names[path->root]);
    put_text_field(out, ", ", "name", path->name);
    put_text_field(out, ", ", "module", path->module);
    fprintf(out, ", \"offset\": %" PRIu64 ", \"thread\": %" PRIu32 ", \"steps\": [", path->offset,
            path->thread);
    for (size_t i = 0; i < path->steps.count; i++) {
        const struct step *step = &path->steps.items[i];
        put_amount(out, i ? ",\n   {" : "\n   {", step->run);
        fprintf(out, ", \"offset\": %" PRId64, step->offset);
        put_stack(writer, "stack", step->stack);
        fputc('}', out);
    }
    fputs("]}", out);
}

static void put_sites(const struct writer *writer, const struct report *report, bool live) {
    fprintf(writer->out, ",\n \"%s\": [", live ? "live" : "leaks");
    size_t written = 0;
    for (size_t i = 0; i < report->sites.count; i++) {
        const struct site *site = &report->sites.items[i];
        if ((site->kind == SNAPSHOT_LIVE) != live)
            continue;
        put_text_field(writer->out, written++ ? ",\n  {" : "\n  {", "kind", kind_names[site->kind]);
        put_amount(writer->out, ", ", site->amount);
        put_stack(writer, "stack", site->stack);
        if (snapshot_kind_is_misuse(site->kind)) {
            put_stack(writer, "allocated", site->allocated);
            put_stack(writer, "freed", site->freed);
        }
        if (site->path)
            put_path(writer, site->path);
        fputc('}', writer->out);
    }
    fputc(']', writer->out);
}

static void put_summary(FILE *out, const struct report *report) {
    fprintf(out, "{\"version\": %d", SAVED_REPORT_VERSION);
    put_text_field(out, ", ", "program", report->program);
    fprintf(out, ", \"pid\": %" PRIu32, report->pid);
    put_text_field(out, ", ", "reason", reason_names[report->reason]);
    for (enum snapshot_kind kind = 0; kind < SNAPSHOT_KINDS; kind++) {
        if (snapshot_kind_is_misuse(kind) && !snapshot_reason_is_misuse(report->reason))
            break;
        fprintf(out, "%s\"%s\": ", kind ? "}, " : ",\n \"totals\": {", kind_names[kind]);
        put_amount(out, "{", report_total(report, kind));
    }
    fputs("}},\n \"suppressed\": [", out);
    for (size_t i = 0; i < report->suppressed.count; i++) {
        put_text_field(out, i ? ",\n  {" : "\n  {", "pattern", report->suppressed.items[i].pattern);
        put_amount(out, ", ", report->suppressed.items[i].amount);
        fputc('}', out);
    }
    fputs("],\n \"modules\": [", out);
    for (size_t i = 0; i < report->modules.count; i++) {
        put_text_field(out, i ? ",\n  {" : "\n  {", "path", report->modules.items[i].path);
        put_text_field(out, ", ", "build_id", report->modules.items[i].build_id);
        fputc('}', out);
    }
    fputc(']', out);
}

void write_json(FILE *out, const struct report *report) {
    struct writer writer = {out, zeroed_array(frame_count(), sizeof *writer.frames)};
    put_summary(out, report);
    put_sites(&writer, report, false);
    put_sites(&writer, report, true);
    fputs("}\n", out);
    for (size_t i = 0; i < frame_count(); i++)
        free(writer.frames[i]);
    free(writer.frames);
}
