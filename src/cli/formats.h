/* The ways to write a report. */
#ifndef CGC_CLI_FORMATS_H
#define CGC_CLI_FORMATS_H

#include "cli/report.h"

struct text_style {
    bool colour;
    bool with_live;
    size_t most_leaks; /* sites to print */
    size_t most_live;
    const char *notes; /* lines for just before the totals */
};

void write_text(FILE *out, const struct report *report, const struct text_style *style);
void write_json(FILE *out, const struct report *report);
void write_html(FILE *out, const struct report *report);
void write_folded(FILE *out, const struct report *report, bool with_live);

/* Reads what write_json wrote. */
struct report read_saved_report(const char *path);
enum { SAVED_REPORT_VERSION = 1 };

#endif
