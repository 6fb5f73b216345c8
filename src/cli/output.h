/* Where reports go: the text to a stream, the other formats to the files that the settings name. */
#ifndef CGC_CLI_OUTPUT_H
#define CGC_CLI_OUTPUT_H

#include "cli/report.h"

struct destination {
    int text_descriptor;
    bool print_live;
    /* Other reports may have the same file names, so the process id is added and no existing file
       is replaced. */
    bool shares_names;
};

bool output_has_files(void);
/* Fails now, rather than after a long run, if a file cannot be written or is also in `inputs`, a
   list that ends in NULL. */
void output_check_files(char *const *inputs);
/* Empties the files, so that an old report is not taken for that of a program that crashed. */
void output_clear_files(void);
/* False, after saying why, if anything could not be written. */
bool output_report(const struct report *report, struct destination destination);

#endif
