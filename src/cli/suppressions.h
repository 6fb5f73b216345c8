/* Suppressions in LeakSanitizer's syntax: `leak:PATTERN` on each line. */
#ifndef CGC_CLI_SUPPRESSIONS_H
#define CGC_CLI_SUPPRESSIONS_H

#include "cli/report.h"

/* All zeroes is an empty set. */
struct suppressions {
    VECTOR(struct suppressed) rules;
    VECTOR(size_t) rule_of_frame; /* the first that matches, or the number of rules */
};

/* Both complain of each bad line, keep the good ones, and return whether all were good. */
bool suppressions_add_text(struct suppressions *set, char *text, const char *origin);
/* `paths` are separated by colons. */
bool suppressions_add_files(struct suppressions *set, const char *paths);

/* The rule that matches the function, file or module of a frame of the stack, or NULL. Add no rule
   after the first call. */
struct suppressed *suppressions_match(struct suppressions *set, stack_id stack);

#endif
