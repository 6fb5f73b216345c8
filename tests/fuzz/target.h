/* What libFuzzer calls, and what the targets for the command's parsers share. */
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct report;

/* Calls `run`. False if it refused its input, which in the command ends the process. */
bool is_accepted(void (*run)(const char *data, size_t size), const void *data, size_t size);
/* The path of a file with these contents, until the next call. */
const char *file_holding(const void *data, size_t size);
/* Writes the report in every format, and returns the JSON. */
char *write_every_format(const struct report *report);

#endif
