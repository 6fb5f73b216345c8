/* Wrappers of the calls that start a program, so that the user hears of one that will go unchecked.
   `system` and `popen` start a shell, whose own calls come here. */
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

#include "api/wrapper.h"
#include "leak/children.h"

typedef char *const strings[];

WRAPPER(int, execve, (const char *path, strings arguments, strings variables)) {
    children_announce(path, false, variables);
    return NEXT(execve)(path, arguments, variables);
}

WRAPPER(int, execvpe, (const char *name, strings arguments, strings variables)) {
    children_announce(name, true, variables);
    return NEXT(execvpe)(name, arguments, variables);
}

WRAPPER(int, execv, (const char *path, strings arguments)) {
    children_announce(path, false, environ);
    return NEXT(execv)(path, arguments);
}

WRAPPER(int, execvp, (const char *name, strings arguments)) {
    children_announce(name, true, environ);
    return NEXT(execvp)(name, arguments);
}

WRAPPER(int, fexecve, (int file, strings arguments, strings variables)) {
    children_announce_at(file, "", variables);
    return NEXT(fexecve)(file, arguments, variables);
}

WRAPPER(int, execveat,
        (int folder, const char *path, strings arguments, strings variables, int flags)) {
    children_announce_at(folder, path, variables);
    return NEXT(execveat)(folder, path, arguments, variables, flags);
}

#define SPAWNER(name, searches)                                                            \
    WRAPPER(int, name,                                                                     \
            (pid_t * pid, const char *path, const posix_spawn_file_actions_t *actions,     \
             const posix_spawnattr_t *attributes, strings arguments, strings variables)) { \
        children_announce(path, searches, variables);                                      \
        return NEXT(name)(pid, path, actions, attributes, arguments, variables);           \
    }

SPAWNER(posix_spawn, false)
SPAWNER(posix_spawnp, true)

static int execute_list(int (*execute)(const char *, strings, strings), const char *path,
                        const char *first, va_list rest, bool has_variables) {
    va_list ahead;
    va_copy(ahead, rest);
    size_t count = 0;
    for (const char *next = first; next; next = va_arg(ahead, const char *))
        count++;
    va_end(ahead);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return execute(path, arguments, has_variables ? va_arg(rest, char **) : environ);
}

#define LISTING(name, execute, has_variables)                                 \
    WRAPPER(int, name, (const char *path, const char *first, ...)) {          \
        va_list rest;                                                         \
        va_start(rest, first);                                                \
        int result = execute_list(execute, path, first, rest, has_variables); \
        va_end(rest);                                                         \
        return result;                                                        \
    }

LISTING(execl, wrap_execve, false)
LISTING(execle, wrap_execve, true)
LISTING(execlp, wrap_execvpe, false)
