/* Tells the user when a checked process starts a program that will not be checked, which would
   otherwise pass for one that has no leaks. Safe after vfork. These keep errno. */
#ifndef CGC_LEAK_CHILDREN_H
#define CGC_LEAK_CHILDREN_H

#include <stdbool.h>

/* With `searches`, a name that has no slash is looked for in PATH. */
void children_announce(const char *name, bool searches, char *const *variables);
/* For a path from the descriptor `folder`, which is the program itself if the path is empty. */
void children_announce_at(int folder, const char *path, char *const *variables);

#endif
