/* The settings of base/options.def, as the library sees them. One that is not set is zero. */
#ifndef CGC_BASE_OPTIONS_H
#define CGC_BASE_OPTIONS_H

#include "base/basics.h"

enum mode { MODE_COLLECT, MODE_LEAKS, MODE_MANUAL, MODE_PROTECT };

enum option_type { OPTION_MODE, OPTION_FLAG, OPTION_PATH, OPTION_SIZE, OPTION_NUMBER };

typedef size_t option_MODE, option_FLAG, option_SIZE, option_NUMBER;
typedef const char *option_PATH;

struct options {
#define OPTION(field, variable, option, type, help) option_##type field;
#include "base/options.def"
#undef OPTION
};

extern INTERNAL struct options options;

/* Whether each malloc block gets a note of its stack. */
static inline bool options_track_stacks(void) {
    return options.mode == MODE_LEAKS || options.diagnose;
}

static inline bool options_name_report_files(void) {
    return options.json || options.html || options.folded;
}

/* Reads the environment, and prints a line for each bad or unknown setting. */
void options_load(void);

/* Parses `text` into *value. Returns NULL, or if it is not valid, the values that are. */
const char *option_parse(enum option_type type, const char *text, size_t *value);

#endif
