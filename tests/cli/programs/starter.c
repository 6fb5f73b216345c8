/* starter CALL PROGRAM: starts PROGRAM with one argument, by the named call. */
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRY(call, ...)            \
    if (strcmp(name, #call) == 0) \
    (void)call(__VA_ARGS__)

int main(int count, char **given) {
    if (count != 3)
        return 2;
    char *name = given[1], *program = given[2], *arguments[] = {program, "argument", NULL};
    pid_t child = -1;
    TRY(execve, program, arguments, environ);
    TRY(execv, program, arguments);
    TRY(execvp, program, arguments);
    TRY(execvpe, program, arguments, environ);
    TRY(execl, program, program, "argument", NULL);
    TRY(execle, program, program, "argument", NULL, environ);
    TRY(execlp, program, program, "argument", NULL);
    TRY(fexecve, open(program, O_RDONLY | O_CLOEXEC), arguments, environ);
    TRY(execveat, open(".", O_PATH | O_CLOEXEC), program, arguments, environ, 0);
    TRY(posix_spawn, &child, program, NULL, NULL, arguments, environ);
    TRY(posix_spawnp, &child, program, NULL, NULL, arguments, environ);
    int status;
    return waitpid(child, &status, 0) > 0 ? WEXITSTATUS(status) : 2;
}
