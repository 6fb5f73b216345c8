/* The input's first line is a function's name, and the rest a suppression file. The first rule must
   match the name exactly when fnmatch says so. */
#include "fuzz/target.h"

#include <assert.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "cli/suppressions.h"

static bool glob_matches(const char *pattern, const char *name) {
    char *glob = zeroed_array(2 * strlen(pattern) + 3, 1), *end = glob;
    if (*pattern == '^')
        pattern++;
    else
        *end++ = '*';
    for (; *pattern && strcmp(pattern, "$") != 0; *end++ = *pattern++)
        if (*pattern != '*')
            *end++ = '\\';
    if (!*pattern)
        *end = '*';
    bool matches = *name && fnmatch(glob, name, 0) == 0;
    free(glob);
    return matches;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *newline = memchr(data, '\n', size);
    if (!newline)
        return 0;
    size_t length = (size_t)(newline - data);
    struct suppressions set = {0};
    suppressions_add_files(&set, file_holding(newline + 1, size - length - 1));
    char *name = formatted("%.*s", (int)length, (const char *)data);
    frame_id frame = frame_add(
        (struct frame){.function = intern(name), .file = intern(""), .module = intern("")});
    const struct suppressed *rule =
        suppressions_match(&set, stack_add(&(frame_list){.items = &frame, .count = 1}));
    assert(!set.rules.count ||
           (rule == set.rules.items) == glob_matches(set.rules.items[0].pattern, name));
    free(name);
    free(set.rules.items);
    free(set.rule_of_frame.items);
    return 0;
}
