/* Runs `measure FILE [NAME=VALUE]... PROGRAM [ARGUMENT]...` and writes to FILE the program's wait
   status, wall seconds, CPU seconds and peak resident KiB.

   Linux carries a process's peak across fork and exec, so a child of Python never reports less
   than Python's size. This program is static and smaller than anything that it measures. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static _Noreturn void give_up(const char *subject) {
    perror(subject);
    _exit(127);
}

int main(int argc, char **argv) {
    int first = 2;
    while (first < argc && argv[first][0] != '/' && strchr(argv[first], '='))
        putenv(argv[first++]);
    if (first >= argc) {
        fputs("usage: measure FILE [NAME=VALUE]... PROGRAM [ARGUMENT]...\n", stderr);
        return 2;
    }

    double start = now();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[first], argv + first);
        give_up(argv[first]);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        give_up("measure");
    double wall = now() - start;

    FILE *file = fopen(argv[1], "w");
    if (!file)
        give_up(argv[1]);
    fprintf(file, "%d %.6f %.6f %ld\n", status, wall,
            seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss);
    return fclose(file) != 0;
}
