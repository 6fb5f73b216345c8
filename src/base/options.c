/* Reads the settings from the environment. */
#include "base/options.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/log.h"
#include "base/snapshot_format.h"
#include "base/text.h"

struct options options;

static const struct row {
    char variable[24];
    enum option_type type;
    unsigned offset;
} rows[] = {
#define OPTION(field, variable, option, type, help) \
    {variable, OPTION_##type, offsetof(struct options, field)},
#include "base/options.def"
#undef OPTION
};

/* The value, if `entry` sets `variable`. */
static const char *value_of(const char *entry, const char *variable) {
    size_t length = strlen(variable);
    return strncmp(entry, variable, length) == 0 && entry[length] == '=' ? entry + length + 1
                                                                         : NULL;
}

static void apply(const struct row *row, const char *text) {
    void *field = (char *)&options + row->offset;
    size_t value = 0;
    const char *valid = option_parse(row->type, text, &value);
    if (valid)
        log_message("ignoring %s=%.80s: expected %s", row->variable, text, valid);
    else if (row->type == OPTION_PATH)
        *(const char **)field = text;
    else
        *(size_t *)field = value;
}

static void load_entry(const char *entry) {
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        const char *text = value_of(entry, rows[i].variable);
        if (text && *text)
            apply(&rows[i], text);
        if (text)
            return;
    }
    static const char known[] =
#define OPTION(field, variable, option, type, help) " " variable
#include "base/options.def"
#undef OPTION
        ;
    log_message("ignoring %.*s: the settings are%s", (int)min_size(strcspn(entry, "="), 80), entry,
                known);
}

START_UP void options_load(void) {
    if (getauxval(AT_SECURE))
        return;
    for (char **entry = environ; *entry; entry++)
        if (starts_with(*entry, "CGC_") && !value_of(*entry, FIRST_PID_VARIABLE))
            load_entry(*entry);
    if (options.log)
        log_set_file(options.log);
}
