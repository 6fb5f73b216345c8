/* Runs a tool such as addr2line over a whole batch of questions. They wait in a file, so neither
   side can block the other. */
#ifndef CGC_CLI_FILTER_H
#define CGC_CLI_FILTER_H

#include <sys/types.h>

#include "cli/common.h"

struct filter {
    FILE *input; /* write the questions here, between filter_open and filter_start */
    FILE *output;
    pid_t pid;
    char *line;
    size_t line_capacity;
};

void filter_open(struct filter *filter);
/* False if the tool cannot be run; there are then no lines. */
bool filter_start(struct filter *filter, const char *const *command);
/* The next line of output without its newline, valid until the next call; NULL at the end. */
char *filter_read_line(struct filter *filter);
void filter_close(struct filter *filter);

#endif
