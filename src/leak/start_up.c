/* Copies the start-up facts, and looks for the `cgc` command beside the library. */
#include "leak/start_up.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "leak/buffer.h"
#include "leak/modules.h"
#include "os/meta.h"

struct start_up start_up;

static char *copy_of(const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = meta_alloc(size);
    return copy ? memcpy(copy, text, size) : "";
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static char **environment_for_command(void) {
    struct buffer kept = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (starts_with(*variable, "CGC_") || starts_with(*variable, "PATH=") ||
            starts_with(*variable, "TERM=") || starts_with(*variable, "NO_COLOR="))
            buffer_append(&kept, &(char *){copy_of(*variable)}, sizeof(char *));
    return buffer_append(&kept, &(char *){NULL}, sizeof(char *)) ? kept.data : NULL;
}

static void find_command(char *path) {
    uint32_t module = snapshot_place_module(modules_place_of((uintptr_t)find_command));
    const char *library = module ? modules_get(module)->path : "";
    const char *slash = strrchr(library, '/');
    struct stat library_file;
    if (!slash || getauxval(AT_SECURE) || stat(library, &library_file) != 0)
        return;
    /* The second is for a library in lib/x86_64-linux-gnu. */
    static const char *const places[] = {"../bin/cgc", "../../bin/cgc"};
    for (size_t i = 0; i < sizeof places / sizeof *places && !start_up.command; i++) {
        (void)snprintf(path, PATH_MAX, "%.*s/%s", (int)(slash - library), library, places[i]);
        struct stat *file = &start_up.command_file;
        /* A library in /tmp/lib must not run whatever another user has put in /tmp/bin. */
        if (stat(path, file) == 0 && (file->st_uid == 0 || file->st_uid == library_file.st_uid))
            start_up.command = copy_of(path);
    }
}

void start_up_record(void) {
    static char path[PATH_MAX];
    if (start_up.program)
        return;
    start_up.program = copy_of(program_invocation_short_name);
    start_up.directory = copy_of(getcwd(path, sizeof path) ? path : "/");
    start_up.command_environment = environment_for_command();
    find_command(path);
}
