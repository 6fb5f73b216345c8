/* Reports failed checks, and observes actions that end the process. */
#include "support/check.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void check_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    dprintf(STDOUT_FILENO, "%s:%d: ", file, line);
    vdprintf(STDOUT_FILENO, format, arguments);
    dprintf(STDOUT_FILENO, "\n");
    va_end(arguments);
    _exit(1);
}

void check_skip(const char *reason) {
    dprintf(STDOUT_FILENO, "skipped: %s\n", reason);
    _exit(CHECK_SKIPPED);
}

void check_capture(void (*action)(void), struct check_outcome *outcome) {
    int errors = memfd_create("errors", 0);
    CHECK(errors >= 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(errors, STDERR_FILENO);
        action();
        _exit(0);
    }
    CHECK_EQ(TEMP_FAILURE_RETRY(waitpid(child, &outcome->status, 0)), child);
    ssize_t length = pread(errors, outcome->errors, sizeof outcome->errors - 1, 0);
    CHECK(length >= 0);
    outcome->errors[length] = '\0';
    close(errors);
}

bool check_aborts(void (*action)(void), const char *message) {
    struct check_outcome outcome;
    check_capture(action, &outcome);
    bool aborted = WIFSIGNALED(outcome.status) && WTERMSIG(outcome.status) == SIGABRT;
    if (aborted && strstr(outcome.errors, message))
        return true;
    dprintf(STDOUT_FILENO, "wait status %#x, standard error: %s\n", outcome.status, outcome.errors);
    return false;
}
