/* Parsing options into the environment, and reading them back. */
#include "cli/settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/options.h"

static const struct row {
    const char *variable;
    const char *option;
    enum option_type type;
    const char *help;
} rows[SETTING_COUNT] = {
#define OPTION(field, variable, option, type, help) {variable, option, OPTION_##type, help},
#include "base/options.def"
#undef OPTION
};

_Static_assert(SETTING_COUNT <= 64, "a setting_set has a bit for each setting");

enum { HIGHEST_EXIT_STATUS = 255 };

const char *setting_text(enum setting setting) {
    const char *value = getenv(rows[setting].variable);
    return value && *value ? value : NULL;
}

size_t setting_value(enum setting setting, size_t if_unset) {
    const char *text = setting_text(setting);
    size_t value = 0;
    return text && !option_parse(rows[setting].type, text, &value) ? value : if_unset;
}

void setting_set_text(enum setting setting, const char *value) {
    setenv(rows[setting].variable, value, true);
}

/* What `value` should have been, or NULL if it is good. */
static const char *expected_instead(enum setting setting, const char *value) {
    size_t number = 0;
    const char *expected = option_parse(rows[setting].type, value, &number);
    if (setting == SETTING_error_exitcode && (expected || number > HIGHEST_EXIT_STATUS))
        return "a number from 0 to 255";
    return expected;
}

static void apply(enum setting setting, const char *value) {
    static setting_set given;
    const char *expected = expected_instead(setting, value);
    if (expected)
        fail("--%s %s: expected %s", rows[setting].option, value, expected);
    bool adds_to_list = setting == SETTING_suppressions && (given >> setting & 1);
    char *whole = adds_to_list ? formatted("%s:%s", setting_text(setting), value) : NULL;
    setting_set_text(setting, whole ? whole : value);
    given |= (setting_set)1 << setting;
    free(whole);
}

size_t settings_take_option(char **arguments, setting_set accepted) {
    if (!starts_with(arguments[0], "--"))
        return 0;
    const char *name = arguments[0] + strlen("--");
    size_t length = strcspn(name, "=");
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const struct row *row = &rows[setting];
        if (!(accepted >> setting & 1) || strlen(row->option) != length ||
            !starts_with(name, row->option))
            continue;
        const char *value = name[length] ? name + length + 1 : NULL;
        value = !value && row->type == OPTION_FLAG ? "1" : value;
        size_t taken = value ? 1 : 2;
        value = value ? value : arguments[1];
        if (!value || !*value || (taken == 2 && starts_with(value, "--")))
            fail("--%s needs a value", row->option);
        apply(setting, value);
        return taken;
    }
    return 0;
}

void settings_check(setting_set accepted) {
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const char *value = accepted >> setting & 1 ? setting_text(setting) : NULL;
        const char *expected = value ? expected_instead(setting, value) : NULL;
        if (expected)
            fail("%s=%s: expected %s", rows[setting].variable, value, expected);
    }
}

static void anchor(enum setting setting, const char *directory) {
    char *anchored;
    size_t size;
    FILE *out = allocated(open_memstream(&anchored, &size));
    char *paths = formatted("%s", setting_text(setting));
    const char *separators = setting == SETTING_suppressions ? ":" : "";
    for (char *rest = paths, *path; (path = strsep(&rest, separators));) {
        if (*path && *path != '/' && (setting == SETTING_log || strcmp(path, "-") != 0))
            fprintf(out, "%s/", directory);
        fprintf(out, "%s%s", path, rest ? separators : "");
    }
    fclose(out);
    setting_set_text(setting, allocated(anchored));
    free(anchored);
    free(paths);
}

void settings_anchor_paths(const char *directory) {
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (rows[setting].type == OPTION_PATH && setting_text(setting) && *directory)
            anchor(setting, directory);
}

void settings_print_help(setting_set accepted) {
    static const char *const placeholders[] = {[OPTION_MODE] = "MODE",
                                               [OPTION_FLAG] = "",
                                               [OPTION_PATH] = "FILE",
                                               [OPTION_SIZE] = "SIZE",
                                               [OPTION_NUMBER] = "N"};
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const struct row *row = &rows[setting];
        if (accepted >> setting & 1)
            printf("  --%s %-*s %s\n", row->option, 19 - (int)strlen(row->option),
                   placeholders[row->type], row->help);
    }
}
