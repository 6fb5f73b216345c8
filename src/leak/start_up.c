/* Copies the start-up facts, and looks for the `cgc` command beside the library, or on PATH if the
   library is part of the executable. */
#include "leak/start_up.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/text.h"
#include "leak/buffer.h"
#include "leak/modules.h"
#include "os/loaded_object.h"
#include "os/meta.h"

struct start_up start_up;

static char *copy_of(const char *text) {
    char *copy = meta_copy_text(text);
    return copy ? copy : "";
}

bool asks_for_leak_checking(char *const *variables) {
    bool preloads = false, has_mode = false;
    for (; variables && *variables; variables++) {
        preloads |= starts_with(*variables, "LD_PRELOAD=") && strstr(*variables, "libcgc");
        has_mode |= starts_with(*variables, "CGC_MODE=");
    }
    return preloads && has_mode;
}

static char **environment_for_command(void) {
    struct buffer kept = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (starts_with(*variable, "CGC_") || starts_with(*variable, "PATH=") ||
            starts_with(*variable, "TERM=") || starts_with(*variable, "NO_COLOR="))
            buffer_append(&kept, &(char *){copy_of(*variable)}, sizeof(char *));
    return buffer_append(&kept, &(char *){NULL}, sizeof(char *)) ? kept.data : NULL;
}

/* A library in /tmp/lib must not run whatever another user has put in /tmp/bin. */
static bool try_command(char *path, const char *folder, size_t length, const char *rest,
                        uid_t owner) {
    struct stat *file = &start_up.command_file;
    (void)snprintf(path, PATH_MAX, "%.*s/%s", (int)length, folder, rest);
    if (path[0] == '/' && stat(path, file) == 0 && (file->st_uid == 0 || file->st_uid == owner))
        start_up.command = copy_of(path);
    return start_up.command != NULL;
}

/* The second place is for a library in lib/x86_64-linux-gnu. */
static void find_beside(char *path, const char *library) {
    const char *slash = strrchr(library, '/');
    struct stat file;
    if (slash && stat(library, &file) == 0 &&
        !try_command(path, library, slash - library, "../bin/cgc", file.st_uid))
        try_command(path, library, slash - library, "../../bin/cgc", file.st_uid);
}

static void find_on_path(char *path) {
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        size_t length = strcspn(folder, ":");
        if (length && try_command(path, folder, length, "cgc", geteuid()))
            return;
        folder += length + (folder[length] == ':');
    }
}

static void find_command(char *path) {
    uint32_t module = snapshot_place_module(modules_place_of((uintptr_t)find_command));
    if (getauxval(AT_SECURE) || !module)
        return;
    if (is_in_executable((uintptr_t)find_command))
        find_on_path(path);
    else
        find_beside(path, modules_get(module)->path);
}

void start_up_record(void) {
    static char path[PATH_MAX];
    if (start_up.program)
        return;
    start_up.program = copy_of(program_invocation_short_name);
    start_up.directory = copy_of(getcwd(path, sizeof path) ? path : "/");
    start_up.command_environment = environment_for_command();
    start_up.children_are_checked = asks_for_leak_checking(environ);
    find_command(path);
}
