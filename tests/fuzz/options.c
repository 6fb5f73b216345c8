/* Each line of the input is an environment variable. A bad one gets one message at most, and no
   setting ends up outside its range. */
#include "fuzz/target.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/options.h"

static size_t messages;

/* These two stand in for the library's own, so that the input cannot name a file to write. */

void log_set_file(const char *pattern) {
    assert(*pattern);
}

void log_print(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    assert(vsnprintf(NULL, 0, format, arguments) < 1024);
    va_end(arguments);
    messages++;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size), **saved = environ;
    char **variables = calloc(size + 2, sizeof *variables);
    size_t count = 0;
    for (char *rest = text; rest;)
        variables[count++] = strsep(&rest, "\n");
    options = (struct options){0};
    messages = 0;
    environ = variables;
    options_load();
    environ = saved;
    assert(messages <= count && options.mode <= MODE_PROTECT && options.stats <= 1);
    free(variables);
    free(text);
    return 0;
}
