/* Reading suppression files and matching their patterns. */
#include "cli/suppressions.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COMPLAINTS = 10 };

static char *trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

/* A '#' inside a word belongs to it, as in "{lambda()#1}". */
static char *without_comment(char *line) {
    for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
        if (mark == line || isspace((unsigned char)mark[-1])) {
            *mark = '\0';
            break;
        }
    }
    return trim(line);
}

/* Returns what is wrong with the line, or NULL. */
static const char *add_rule(struct suppressions *set, char *line) {
    if (strcmp(line, "{") == 0)
        return "this is valgrind's syntax; write leak:FUNCTION in place of the block";
    char *pattern = line;
    char *type = strsep(&pattern, ":");
    if (!pattern || strcasecmp(trim(type), "leak") != 0)
        return "expected leak:PATTERN";
    pattern = trim(pattern);
    if (!*pattern)
        return "there is no pattern after leak:";
    VECTOR_PUSH(set->rules, (struct suppressed){.pattern = intern(pattern)});
    return NULL;
}

/* Cuts off the first line, which may end in LF, CRLF or CR. */
static char *take_line(char **rest) {
    char *line = *rest;
    char *end = line + strcspn(line, "\r\n");
    *rest = *end ? end + 1 + starts_with(end, "\r\n") : NULL;
    *end = '\0';
    return line;
}

bool suppressions_add_text(struct suppressions *set, char *text, const char *origin) {
    size_t bad_lines = 0;
    char *rest = skip_byte_order_mark(text);
    for (size_t number = 1; rest; number++) {
        char *line = without_comment(take_line(&rest));
        const char *problem = *line ? add_rule(set, line) : NULL;
        if (problem && ++bad_lines <= MOST_COMPLAINTS)
            complain("%s:%zu: %s", origin, number, problem);
    }
    if (bad_lines > MOST_COMPLAINTS)
        complain("%s: and %zu more bad lines", origin, bad_lines - MOST_COMPLAINTS);
    return bad_lines == 0;
}

static bool add_file(struct suppressions *set, const char *path) {
    size_t size;
    char *text = read_file(path, &size);
    bool good = false;
    if (!text)
        complain("cannot read the suppressions in %s: %s", path, strerror(errno));
    else if (strlen(text) != size)
        complain("%s is binary or UTF-16; save the suppressions as UTF-8 text", path);
    else
        good = suppressions_add_text(set, text, path);
    free(text);
    return good;
}

bool suppressions_add_files(struct suppressions *set, const char *paths) {
    bool good = true;
    char *copy = formatted("%s", paths);
    for (char *rest = copy, *path; (path = strsep(&rest, ":"));)
        good &= !*path || add_file(set, path);
    free(copy);
    return good;
}

/* Whether `pattern` occurs in `name`. '*' stands for any text; '^' and '$' tie the pattern to the
   start and the end. */
static bool pattern_matches(const char *pattern, const char *name) {
    if (!*name)
        return false;
    bool at_start = *pattern == '^';
    for (pattern += at_start;; pattern++, at_start = false) {
        size_t length = strcspn(pattern, "*");
        size_t available = strlen(name);
        if (length && !pattern[length] && pattern[length - 1] == '$') {
            length--;
            return (at_start ? available == length : available >= length) &&
                   memcmp(name + available - length, pattern, length) == 0;
        }
        const char *found = memmem(name, available, pattern, length);
        if (!found || (at_start && found != name))
            return false;
        name = found + length;
        pattern += length;
        if (!*pattern)
            return true;
    }
}

static size_t first_rule_for(const struct suppressions *set, const struct frame *frame) {
    size_t rule = 0;
    for (; rule < set->rules.count; rule++) {
        const char *pattern = set->rules.items[rule].pattern;
        if (pattern_matches(pattern, frame->function) || pattern_matches(pattern, frame->file) ||
            pattern_matches(pattern, frame->module))
            break;
    }
    return rule;
}

struct suppressed *suppressions_match(struct suppressions *set, stack_id stack) {
    struct stack frames = stack_get(stack);
    for (size_t i = 0; i < frames.depth; i++) {
        while (set->rule_of_frame.count <= frames.frames[i]) {
            size_t rule = first_rule_for(set, frame_get((frame_id)set->rule_of_frame.count));
            VECTOR_PUSH(set->rule_of_frame, rule);
        }
        size_t rule = set->rule_of_frame.items[frames.frames[i]];
        if (rule < set->rules.count)
            return &set->rules.items[rule];
    }
    return NULL;
}
