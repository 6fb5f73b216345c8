/* The report for people: sites, largest first, and then the totals. */
#include "cli/formats.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define YELLOW "\033[1;33m"
#define BLUE "\033[1;34m"
#define CYAN "\033[36m"
#define RESET "\033[0m"

/* A longer path is shown by its two ends. */
enum { MOST_STEPS = 12 };

struct page {
    FILE *out;
    const struct report *report;
    const struct text_style *style;
};

static const struct {
    const char *state;
    const char *colour;
} kinds[SNAPSHOT_KINDS] = {
    [SNAPSHOT_DIRECT] = {"directly lost", RED},
    [SNAPSHOT_INDIRECT] = {"indirectly lost", YELLOW},
    [SNAPSHOT_LIVE] = {"live", BLUE},
    [SNAPSHOT_DOUBLE_FREE] = {"double free", RED},
    [SNAPSHOT_INVALID_FREE] = {"invalid free", RED},
    [SNAPSHOT_WRITE_AFTER_FREE] = {"write after free", RED},
    [SNAPSHOT_DANGLING] = {"dangling pointer", YELLOW},
};

static void set_colour(const struct page *page, const char *colour) {
    if (page->style->colour)
        fputs(colour, page->out);
}

/* Names come from the program; none may start a line or steer the terminal. */
static void put_name(const struct page *page, const char *colour, const char *name) {
    set_colour(page, colour);
    for (; *name; name++)
        putc_unlocked(iscntrl((unsigned char)*name) ? '?' : *name, page->out);
    set_colour(page, RESET);
}

static void put_amount(const struct page *page, struct amount amount) {
    fprintf(page->out, "%" PRId64 " byte%s in %" PRId64 " block%s", amount.bytes,
            plural(amount.bytes), amount.blocks, plural(amount.blocks));
}

static bool is_comparison(const struct page *page) {
    return page->report->reason == REPORT_COMPARISON;
}

/* An amount that is a change in a comparison. */
static void put_size(const struct page *page, struct amount amount) {
    if (is_comparison(page))
        fprintf(page->out, "%+" PRId64 " byte%s in %+" PRId64 " block%s", amount.bytes,
                plural(amount.bytes), amount.blocks, plural(amount.blocks));
    else
        put_amount(page, amount);
}

static void put_frame(const struct page *page, frame_id id) {
    const struct frame *frame = frame_get(id);
    put_name(page, BOLD, *frame->function ? frame_label(id) : "??");
    fputc(' ', page->out);
    if (frame->line) {
        put_name(page, CYAN, frame->file);
        fprintf(page->out, ":%" PRIu32, frame->line);
    } else {
        put_name(page, FAINT, frame->module);
        fprintf(page->out, "%s0x%" PRIx64, *frame->module ? "+" : "", frame->offset);
    }
    if (frame->inlined)
        put_name(page, FAINT, " (inlined)");
    fputc('\n', page->out);
}

static void put_step(const struct page *page, const struct step *step, bool is_last) {
    fputs("    -> ", page->out);
    if (step->run.blocks > 1)
        fprintf(page->out, "a chain of %" PRId64 " blocks, the last", step->run.blocks);
    else
        fputs("a block", page->out);
    fprintf(page->out, " of %" PRId64 " byte%s", step->run.bytes, plural(step->run.bytes));
    if (!is_last)
        fprintf(page->out, " (pointer at +%" PRId64 ")", step->offset);
    struct stack stack = stack_get(step->stack);
    if (stack.depth) {
        fputs(" from ", page->out);
        put_frame(page, stack_own_frame(stack));
    } else {
        fputc('\n', page->out);
    }
}

static void put_path(const struct page *page, const struct path *path) {
    char *root = path_describe_root(path);
    fputs("  kept alive by ", page->out);
    put_name(page, GREEN, root);
    fputc('\n', page->out);
    free(root);
    size_t count = path->steps.count;
    for (size_t i = 0; i < count; i++) {
        if (i == MOST_STEPS / 2 && count > MOST_STEPS + 1) {
            fprintf(page->out, "    -> ... %zu more steps\n", count - MOST_STEPS);
            i += count - MOST_STEPS;
        }
        put_step(page, &path->steps.items[i], i + 1 == count);
    }
}

static void put_stack(const struct page *page, const char *heading, const char *otherwise,
                      stack_id id) {
    struct stack stack = stack_down_to_main(id);
    fputs(stack.depth ? heading : otherwise, page->out);
    for (size_t i = 0; i < stack.depth; i++) {
        fprintf(page->out, "    #%zu ", i);
        put_frame(page, stack.frames[i]);
    }
}

static void put_misuse(const struct page *page, const struct site *site) {
    fprintf(page->out, "%s: ", kinds[site->kind].state);
    if (site->amount.bytes || site->kind != SNAPSHOT_INVALID_FREE)
        put_size(page, site->amount);
    else
        fprintf(page->out, "%" PRId64 " pointer%s to no block", site->amount.blocks,
                plural(site->amount.blocks));
}

static void put_site(const struct page *page, const struct site *site) {
    bool is_misuse = snapshot_kind_is_misuse(site->kind);
    set_colour(page, kinds[site->kind].colour);
    if (is_misuse) {
        put_misuse(page, site);
    } else {
        put_size(page, site->amount);
        fprintf(page->out, " %s", kinds[site->kind].state);
    }
    set_colour(page, RESET);
    put_stack(page, is_misuse ? ", freed at:\n" : ", allocated at:\n", ", with no recorded stack\n",
              site->stack);
    if (is_misuse) {
        put_stack(page, "  first freed at:\n", "", site->freed);
        put_stack(page, "  allocated at:\n", "", site->allocated);
    }
    if (site->path)
        put_path(page, site->path);
    fputc('\n', page->out);
}

static void put_sites(const struct page *page, bool live, size_t most) {
    size_t count = 0;
    struct amount rest = {0};
    for (size_t i = 0; i < page->report->sites.count; i++) {
        const struct site *site = &page->report->sites.items[i];
        if ((site->kind == SNAPSHOT_LIVE) != live)
            continue;
        if (count++ < most)
            put_site(page, site);
        else
            amount_add(&rest, site->amount);
    }
    if (count > most) {
        fputs("... and ", page->out);
        put_size(page, rest);
        fprintf(page->out, " %s from %zu smaller site%s; --top 0 prints all\n\n",
                live                                              ? "live"
                : snapshot_reason_is_misuse(page->report->reason) ? "misused"
                                                                  : "lost",
                count - most, plural((int64_t)(count - most)));
    }
}

static void put_process(const struct page *page) {
    fputs("cgc: ", page->out);
    put_name(page, BOLD, page->report->program);
    fprintf(page->out, " (pid %" PRIu32 ")", page->report->pid);
}

static void put_heading(const struct page *page) {
    static const char *const occasions[REPORT_REASONS] = {
        [SNAPSHOT_AT_EXIT] = "at exit",
        [SNAPSHOT_ON_REQUEST] = "while running",
        [SNAPSHOT_LEAK_CHECK] = "at a leak check",
        [SNAPSHOT_ONE_BLOCK] = "asked about one block",
        [SNAPSHOT_AT_FAULT] = "ignoring a bad call",
        [SNAPSHOT_MISUSE] = "under protection",
        [REPORT_COMPARISON] = "since the earlier report",
    };
    put_process(page);
    fprintf(page->out, ", %s:\n\n", occasions[page->report->reason]);
}

static void put_side_totals(const struct page *page) {
    const struct report *report = page->report;
    for (size_t i = 0; i < report->suppressed.count; i++) {
        fputs("cgc: suppressed ", page->out);
        put_amount(page, report->suppressed.items[i].amount);
        fputs(" by leak:", page->out);
        put_name(page, "", report->suppressed.items[i].pattern);
        fputc('\n', page->out);
    }
    if (report->shrunk_bytes)
        fprintf(page->out, "cgc: other sites shrank by %" PRId64 " byte%s\n", report->shrunk_bytes,
                plural(report->shrunk_bytes));
    if (page->style->with_live && !snapshot_reason_is_misuse(report->reason)) {
        fputs("cgc: ", page->out);
        put_size(page, report_total(report, SNAPSHOT_LIVE));
        fputs(" live\n", page->out);
    }
}

static void put_lost_total(const struct page *page) {
    bool has_leaks = report_has_faults(page->report);
    put_process(page);
    fputs(": ", page->out);
    set_colour(page, has_leaks ? RED : GREEN);
    if (!has_leaks)
        fputs(is_comparison(page) ? "no new leaks, " : "no leaks, ", page->out);
    put_size(page, report_lost(page->report));
    fputs(" lost", page->out);
    set_colour(page, RESET);
    struct amount indirect = report_total(page->report, SNAPSHOT_INDIRECT);
    if (indirect.blocks)
        fprintf(page->out, " (%" PRId64 " direct, %" PRId64 " indirect)",
                report_total(page->report, SNAPSHOT_DIRECT).bytes, indirect.bytes);
    fputc('\n', page->out);
}

static void put_error_total(const struct page *page) {
    int64_t errors = report_errors(page->report);
    int64_t dangling = report_total(page->report, SNAPSHOT_DANGLING).blocks;
    put_process(page);
    set_colour(page, errors ? RED : GREEN);
    fprintf(page->out, ": %" PRId64 " error%s", errors, plural(errors));
    set_colour(page, RESET);
    if (dangling)
        fprintf(page->out, ", %" PRId64 " freed block%s still pointed to", dangling,
                plural(dangling));
    fputc('\n', page->out);
}

void write_text(FILE *out, const struct report *report, const struct text_style *style) {
    struct page page = {out, report, style};
    bool is_misuse = snapshot_reason_is_misuse(report->reason);
    if (report_has_faults(report) || ((style->with_live || is_misuse) && report->sites.count))
        put_heading(&page);
    put_sites(&page, false, style->most_leaks);
    if (style->with_live)
        put_sites(&page, true, style->most_live);
    if (report->reason == SNAPSHOT_ONE_BLOCK || report->reason == SNAPSHOT_AT_FAULT)
        return;
    fputs(style->notes, out);
    put_side_totals(&page);
    if (is_misuse)
        put_error_total(&page);
    else
        put_lost_total(&page);
}
