/* The syntax of a setting's value, for the library and the command alike. */
#include "base/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"

/* The position in `words` of the text, ignoring letter case and blanks after it; or -1. */
static int find_word(const char *text, const char *const *words) {
    size_t length = strcspn(text, BLANKS);
    if (text[length + strspn(text + length, BLANKS)])
        return -1;
    for (int i = 0; words[i]; i++)
        if (strlen(words[i]) == length && strncasecmp(text, words[i], length) == 0)
            return i;
    return -1;
}

static bool parse_number(const char *text, bool with_unit, size_t *value) {
    static const char *const units[] = {"",    "b", "b",  "k",   "kb", "kib", "m",   "mb",
                                        "mib", "g", "gb", "gib", "t",  "tb",  "tib", NULL};
    if (*text < '0' || *text > '9')
        return false;
    char *rest;
    errno = 0;
    size_t number = strtoull(text, &rest, 10);
    int unit = find_word(rest + strspn(rest, BLANKS), units);
    if (errno || unit < 0 || (unit > 0 && !with_unit))
        return false;
    return !__builtin_mul_overflow(number, (size_t)1 << (unit / 3 * 10), value);
}

const char *option_parse(enum option_type type, const char *text, size_t *value) {
    static const char *const modes[] = {"collect", "leaks", "manual", "protect", NULL};
    static const char *const flags[] = {"0", "1", "no", "yes", "off", "on", "false", "true", NULL};
    text += strspn(text, BLANKS);
    int word = find_word(text, type == OPTION_MODE ? modes : flags);
    switch (type) {
    case OPTION_MODE:
        *value = (size_t)word;
        return word < 0 ? "collect, leaks, manual or protect" : NULL;
    case OPTION_FLAG:
        *value = (size_t)word % 2;
        return word < 0 ? "1 or 0" : NULL;
    case OPTION_SIZE:
        return parse_number(text, true, value) ? NULL : "a size such as 4096, 64K, 1M or 2G";
    case OPTION_NUMBER:
        return parse_number(text, false, value) ? NULL : "a whole number";
    case OPTION_PATH:
        break;
    }
    return NULL;
}
