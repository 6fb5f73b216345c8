/* Spawning a tool with a file as its input and a pipe as its output. */
#include "cli/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

void filter_open(struct filter *filter) {
    *filter = (struct filter){.input = fdopen(memfd_create("cgc", MFD_CLOEXEC), "w+")};
    if (!filter->input)
        fail("cannot make a temporary file: %s", strerror(errno));
}

bool filter_start(struct filter *filter, const char *const *command) {
    int ends[2];
    if (fseek(filter->input, 0, SEEK_SET) != 0 || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(filter->input), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    /* No environment: the tool is neither checked for leaks itself, nor translated. */
    char *const environment[] = {NULL};
    int error =
        posix_spawnp(&filter->pid, command[0], &actions, NULL, (char *const *)command, environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return false;
    }
    filter->output = allocated(fdopen(ends[0], "r"));
    return true;
}

char *filter_read_line(struct filter *filter) {
    if (!filter->output || getline(&filter->line, &filter->line_capacity, filter->output) < 0)
        return NULL;
    filter->line[strcspn(filter->line, "\n")] = '\0';
    return filter->line;
}

void filter_close(struct filter *filter) {
    fclose(filter->input);
    free(filter->line);
    if (filter->output) {
        fclose(filter->output);
        waitpid(filter->pid, NULL, 0);
    }
}
