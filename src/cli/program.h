/* Finding the program to run, and telling whether preloading can work for it. */
#ifndef CGC_CLI_PROGRAM_H
#define CGC_CLI_PROGRAM_H

#include <stdbool.h>

/* The file that a shell would run for `name`, or NULL. */
char *program_find(const char *name);

/* Fails, with the reason, if the library could not manage the program's memory. A script is judged
   by its interpreter. False if the program has the library built in, and so needs no preloading. */
bool program_inspect(const char *path);
/* The same for a program that a checked one starts, where the reason is only a warning. */
void program_inspect_child(const char *path, bool is_preloaded);

#endif
