/* Checks what can be checked beforehand, sets up the environment, and executes the program. */
#include "cli/launch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/options.h"
#include "cli/output.h"
#include "cli/program.h"
#include "cli/settings.h"
#include "cli/suppressions.h"

#define LIBRARY_NAME "libcgc.so.0"

/* Found relative to the command, so that a prefix can be moved and a command never gets another
   build's library. The second place is the build tree's. */
static char *find_library(void) {
    static const char *const places[] = {LIBDIR_FROM_BINDIR, "../lib"};
    char *command = realpath("/proc/self/exe", NULL);
    if (!command)
        fail("cannot read /proc/self/exe: %s; cgc needs /proc", strerror(errno));
    char *home = directory_of(command);
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        char *candidate = formatted("%s/%s/" LIBRARY_NAME, home, places[i]);
        char *library = realpath(candidate, NULL);
        free(candidate);
        if (library) {
            free(home);
            free(command);
            return library;
        }
    }
    fail("cannot find " LIBRARY_NAME " in %s/" LIBDIR_FROM_BINDIR, home);
}

static void add_to_list(const char *variable, const char *item, bool in_front) {
    const char *list = getenv(variable);
    bool is_empty = !list || !*list;
    char *longer = is_empty   ? formatted("%s", item)
                   : in_front ? formatted("%s:%s", item, list)
                              : formatted("%s:%s", list, item);
    setenv(variable, longer, true);
    free(longer);
}

/* Coming first, the library also supplies the GC_* functions of a program that links libgc. */
static void preload(void) {
    char *library = find_library();
    if (strpbrk(library, ":;"))
        fail("the loader cannot preload %s, because of the ':' or ';' in its path", library);
    /* LD_PRELOAD splits at spaces, and the search path does not. */
    bool has_space = strchr(library, ' ');
    char *directory = directory_of(library);
    if (has_space)
        add_to_list("LD_LIBRARY_PATH", directory, false);
    add_to_list("LD_PRELOAD", has_space ? base_name(library) : library, true);
    free(directory);
    free(library);
}

typedef VECTOR(char *) path_list;

static void check_suppressions(path_list *inputs) {
    const char *paths = setting_text(SETTING_suppressions);
    if (!paths)
        return;
    for (char *rest = formatted("%s", paths), *path; (path = strsep(&rest, ":"));) {
        struct stat status;
        if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
            fail("%s is a pipe; suppressions are read for each report, so they need a file", path);
        VECTOR_PUSH(*inputs, path);
    }
    if (!suppressions_add_files(&(struct suppressions){0}, paths))
        exit(STATUS_ERROR);
}

static void prepare_reports(char *program, char **arguments) {
    path_list inputs = {0};
    VECTOR_PUSH(inputs, program);
    while (*arguments)
        VECTOR_PUSH(inputs, *arguments++);
    check_suppressions(&inputs);
    VECTOR_PUSH(inputs, NULL);
    output_check_files(inputs.items);
    output_clear_files();
    free(inputs.items);
    char *pid = formatted("%d", getpid());
    setenv(FIRST_PID_VARIABLE, pid, true);
    free(pid);
}

void launch(char **command) {
    char *program = program_find(command[0]);
    if (!program) {
        bool is_here = access(command[0], X_OK) == 0;
        fail_with(STATUS_NOT_FOUND, "%s: not found%s", command[0],
                  is_here ? " in PATH; put ./ before a program in this directory" : "");
    }
    if (program_inspect(program))
        preload();
    size_t mode = setting_value(SETTING_mode, MODE_COLLECT);
    if (mode == MODE_LEAKS || mode == MODE_PROTECT)
        prepare_reports(program, command + 1);
    /* The program and its children may change directory. */
    char *directory = getcwd(NULL, 0);
    settings_anchor_paths(directory ? directory : "");
    free(directory);
    execvp(program, command);
    fail_with(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN, "cannot run %s: %s", program,
              strerror(errno));
}
