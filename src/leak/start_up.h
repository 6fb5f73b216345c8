/* What a report needs to know from the start of the process, before the program can change its
   name, directory, environment or root. */
#ifndef CGC_LEAK_START_UP_H
#define CGC_LEAK_START_UP_H

#include <sys/stat.h>

#include "base/basics.h"

struct start_up {
    const char *program;
    const char *directory;
    const char *command; /* the path of `cgc`, or NULL */
    struct stat command_file;
    char **command_environment;
    bool children_are_checked; /* unless something prevents it */
};

extern INTERNAL struct start_up start_up;

/* Whether an environment, which may be NULL, preloads the library and sets its mode. */
bool asks_for_leak_checking(char *const *variables);

/* Fills `start_up`; only the first call counts. Needs the stacks lock. */
void start_up_record(void);

#endif
