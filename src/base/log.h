/* Messages and reports, to standard error or the log file. Nothing here allocates. */
#ifndef CGC_BASE_LOG_H
#define CGC_BASE_LOG_H

#include "base/basics.h"

/* Sends output to a file, in whose name %p is the process id. It is opened for each write. */
void log_set_file(const char *pattern);
/* Keeps a copy of standard error out of the program's way, for output after it is closed. */
void log_save_stderr(void);
/* A descriptor for the log, to be given back to log_close. */
int log_open(void);
void log_close(int descriptor);

/* Writes the text as it is, cut at 1 KiB. */
void log_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Writes one line that starts with "cgc: ". */
#define log_message(format, ...) log_print("cgc: " format "\n", ##__VA_ARGS__)
#define log_fatal(...) (log_message(__VA_ARGS__), __builtin_abort())

#endif
