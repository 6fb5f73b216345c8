/* The environment is judged here, and the file by `cgc inspect`, as the first program's was. */
#include "leak/children.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/options.h"
#include "leak/delivery.h"
#include "leak/start_up.h"
#include "os/spare_stack.h"

struct child {
    int folder;
    const char *name;
    bool searches;
    char *const *variables;
};

static void inspect(void *argument) {
    const struct child *child = argument;
    char path[PATH_MAX + sizeof "/proc/4294967295/fd/4294967295/"];
    const char *name = child->name, *search = getenv("PATH");
    if (child->folder != AT_FDCWD && *name != '/')
        (void)snprintf(path, sizeof path, "/proc/%d/fd/%d%s%s", getpid(), child->folder,
                       *name ? "/" : "", name);
    else
        (void)snprintf(path, sizeof path, "%s%s", child->searches || strchr(name, '/') ? "" : "./",
                       name);
    struct stat file;
    /* A shell may try each folder of PATH in turn. */
    if (!strchr(path, '/') ||
        (stat(path, &file) == 0 && file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        deliver_to_inspector(path, search ? search : DEFAULT_SEARCH_PATH,
                             asks_for_leak_checking(child->variables));
}

static void announce(struct child child) {
    if (options.mode != MODE_LEAKS || !start_up.children_are_checked || !child.name ||
        child.name == start_up.command || locks_held)
        return;
    int saved_errno = errno;
    run_on_spare_stack(inspect, &child);
    errno = saved_errno;
}

void children_announce(const char *name, bool searches, char *const *variables) {
    announce((struct child){AT_FDCWD, name, searches, variables});
}

void children_announce_at(int folder, const char *path, char *const *variables) {
    announce((struct child){folder, path, false, variables});
}
