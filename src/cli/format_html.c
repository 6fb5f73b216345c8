/* The report as one web page: the files in page/, with the data between them. */
#include "cli/formats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/json.h"

#define EMBED(name, file)                                                                 \
    extern const char(name)[];                                                            \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" PAGE_DIRECTORY "/" file "\"\n" \
            ".byte 0\n.popsection")

EMBED(page_head, "head.html");
EMBED(page_style, "style.css");
EMBED(page_body, "body.html");
EMBED(page_script, "script.js");

struct writer {
    FILE *out;
    struct table frames; /* those in use, numbered as the page will know them */
};

static uint32_t frame_number(struct writer *writer, frame_id frame) {
    return table_add(&writer->frames, &frame, sizeof frame);
}

/* The frame that stands for the stack in a list, or null. */
static void put_own_frame(struct writer *writer, struct stack stack) {
    if (stack.depth)
        fprintf(writer->out, "\"own\":%" PRIu32, frame_number(writer, stack_own_frame(stack)));
    else
        fputs("\"own\":null", writer->out);
}

static void put_amount(FILE *out, bool is_first, struct amount amount) {
    fprintf(out, "%s{\"bytes\":%" PRId64 ",\"blocks\":%" PRId64 ",", is_first ? "" : ",\n",
            amount.bytes, amount.blocks);
}

static void put_path(struct writer *writer, const struct path *path) {
    char *root = path_describe_root(path);
    fputs(",\"root\":", writer->out);
    json_put_string(writer->out, root);
    free(root);
    fputs(",\"steps\":[", writer->out);
    for (size_t i = 0; i < path->steps.count; i++) {
        const struct step *step = &path->steps.items[i];
        put_amount(writer->out, i == 0, step->run);
        put_own_frame(writer, stack_get(step->stack));
        fprintf(writer->out, ",\"offset\":%" PRId64 "}", step->offset);
    }
    fputc(']', writer->out);
}

static void put_stack(struct writer *writer, const char *name, struct stack stack) {
    fprintf(writer->out, ",\"%s\":[", name);
    for (size_t i = 0; i < stack.depth; i++)
        fprintf(writer->out, "%s%" PRIu32, i ? "," : "", frame_number(writer, stack.frames[i]));
    fputc(']', writer->out);
}

static void put_site(struct writer *writer, const struct site *site, bool is_first) {
    struct stack stack = stack_down_to_main(site->stack);
    put_amount(writer->out, is_first, site->amount);
    put_own_frame(writer, stack);
    fprintf(writer->out, ",\"kind\":\"%s\"", kind_names[site->kind]);
    put_stack(writer, "stack", stack);
    if (snapshot_kind_is_misuse(site->kind)) {
        put_stack(writer, "allocated", stack_down_to_main(site->allocated));
        put_stack(writer, "freed", stack_down_to_main(site->freed));
    }
    if (site->path)
        put_path(writer, site->path);
    fputc('}', writer->out);
}

static void put_frame(FILE *out, frame_id id, bool is_first) {
    const struct frame *frame = frame_get(id);
    char *place = frame->line ? formatted("%s:%" PRIu32, frame->file, frame->line)
                              : formatted("%s+0x%" PRIx64, frame->module, frame->offset);
    fputs(is_first ? "{\"name\":" : ",\n{\"name\":", out);
    json_put_string(out, frame_label(id));
    fputs(",\"place\":", out);
    json_put_string(out, place);
    fputs(frame->inlined ? ",\"inlined\":true}" : "}", out);
    free(place);
}

static void put_data(FILE *out, const struct report *report) {
    struct writer writer = {.out = out};
    struct amount suppressed = {0};
    for (size_t i = 0; i < report->suppressed.count; i++)
        amount_add(&suppressed, report->suppressed.items[i].amount);
    fputs("{\"program\":", out);
    json_put_string(out, report->program);
    fprintf(out, ",\"pid\":%" PRIu32 ",\"reason\":\"%s\",\"suppressed\":%" PRId64 ",\"sites\":[\n",
            report->pid, reason_names[report->reason], suppressed.bytes);
    for (size_t i = 0; i < report->sites.count; i++)
        put_site(&writer, &report->sites.items[i], i == 0);
    fputs("],\"frames\":[\n", out);
    for (size_t i = 0; i < writer.frames.keys.count; i++)
        put_frame(out, *(const frame_id *)writer.frames.keys.items[i].data, i == 0);
    fputs("]}", out);
    table_clear(&writer.frames);
}

void write_html(FILE *out, const struct report *report) {
    fprintf(out, "%s<style>\n%s</style>\n%s", page_head, page_style, page_body);
    fputs("<script type=\"application/json\" id=\"report\">", out);
    put_data(out, report);
    fprintf(out, "</script>\n<script>\n%s</script>\n", page_script);
}
