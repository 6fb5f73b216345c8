/* A progress line on standard error, if that is a terminal and the work has taken a second. */
#ifndef CGC_CLI_PROGRESS_H
#define CGC_CLI_PROGRESS_H

#include <stddef.h>

void progress_start(const char *activity, size_t total);
void progress_set(size_t done);
/* Erases the line. */
void progress_end(void);

#endif
