/* The command's options. Each is a row of base/options.def, and giving one sets its variable, so
   the environment is the one place that settings are read from. */
#ifndef CGC_CLI_SETTINGS_H
#define CGC_CLI_SETTINGS_H

#include <stdint.h>

#include "cli/common.h"

enum setting {
#define OPTION(field, variable, option, type, help) SETTING_##field,
#include "base/options.def"
#undef OPTION
    SETTING_COUNT
};

typedef uint64_t setting_set;
#define SETTING_BIT(field) ((setting_set)1 << SETTING_##field)

/* NULL if it is unset or empty. */
const char *setting_text(enum setting setting);
/* A number, a size, a flag or a mode. */
size_t setting_value(enum setting setting, size_t if_unset);
void setting_set_text(enum setting setting, const char *value);

/* Applies the option at `arguments` if it is one of `accepted`, and returns how many arguments it
   took, or 0 if it is not. */
size_t settings_take_option(char **arguments, setting_set accepted);
/* Fails on a bad value in the environment. */
void settings_check(setting_set accepted);
/* Makes file names absolute, counting from `directory`. */
void settings_anchor_paths(const char *directory);
void settings_print_help(setting_set accepted);

#endif
