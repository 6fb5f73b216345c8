/* Folded stacks: a line for each site, with its kind, its frames from the outermost, and its
   bytes. */
#include "cli/formats.h"

#include <ctype.h>
#include <inttypes.h>

static void put_label(FILE *out, const char *label) {
    for (; *label; label++)
        putc_unlocked(*label == ';' || iscntrl((unsigned char)*label) ? '?' : *label, out);
}

void write_folded(FILE *out, const struct report *report, bool with_live) {
    for (size_t i = 0; i < report->sites.count; i++) {
        const struct site *site = &report->sites.items[i];
        if (site->kind == SNAPSHOT_LIVE && !with_live)
            continue;
        fputs(kind_names[site->kind], out);
        struct stack stack = stack_down_to_main(site->stack);
        for (size_t depth = stack.depth; depth > 0; depth--) {
            putc_unlocked(';', out);
            put_label(out, frame_label(stack.frames[depth - 1]));
        }
        fprintf(out, " %" PRId64 "\n", site->amount.bytes);
    }
}
