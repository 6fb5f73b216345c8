/* The main of a test program: runs each case in a child process and prints one line for it. */
#include "support/check.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HANG_SECONDS = 120, EMULATION_SLOWDOWN = 10 };

static struct check_case *cases;
static struct check_case **cases_end = &cases;
static volatile pid_t running;

void check_register(struct check_case *test) {
    *cases_end = test;
    cases_end = &test->next;
}

static void kill_hung_case(int number) {
    (void)number;
    kill(running, SIGKILL);
}

/* The library reads its settings once, so a case with settings needs a new process image. */
static void restart_with_settings(const struct check_case *test, const char *program) {
    char *rest = strdup(test->settings);
    while (rest)
        putenv(strsep(&rest, " "));
    setenv("CHECK_RESTARTED", "1", 1);
    execl("/proc/self/exe", program, test->name, NULL);
    FAIL("cannot restart: %m");
}

/* $SKIPPED_CASES has a line for each: its name, a space and the reason. */
static void skip_if_listed(const struct check_case *test) {
    const char *list = getenv("SKIPPED_CASES");
    size_t length = strlen(test->name);
    for (const char *line = list; line && *line; line += strspn(line, "\n")) {
        const char *end = strchrnul(line, '\n');
        if (strncmp(line, test->name, length) == 0 && line[length] == ' ')
            check_skip(strndup(line + length + 1, end - (line + length + 1)));
        line = end;
    }
}

static void run_here(const struct check_case *test, const char *program) {
    skip_if_listed(test);
    if (test->settings && !getenv("CHECK_RESTARTED"))
        restart_with_settings(test, program);
    test->run();
    exit(0);
}

static bool run_in_child(const struct check_case *test, const char *program) {
    running = fork();
    CHECK(running >= 0);
    if (running == 0)
        run_here(test, program);

    int status;
    signal(SIGALRM, kill_hung_case);
    alarm(HANG_SECONDS * (getenv("EMULATOR") ? EMULATION_SLOWDOWN : 1));
    CHECK_EQ(waitpid(running, &status, 0), running);
    alarm(0);
    signal(SIGALRM, SIG_DFL);

    bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == CHECK_SKIPPED;
    if (WIFSIGNALED(status))
        dprintf(STDOUT_FILENO, "ended by signal: %s\n", strsignal(WTERMSIG(status)));
    const char *verdict = status == 0 ? "passed" : skipped ? "skipped" : "failed";
    dprintf(STDOUT_FILENO, "case %s: %s\n", verdict, test->name);
    return status == 0 || skipped;
}

int main(int count, char **arguments) {
    CHECK(cases);
    bool passed = true;
    for (const struct check_case *test = cases; test; test = test->next) {
        if (count == 1)
            passed &= run_in_child(test, arguments[0]);
        else if (strcmp(arguments[1], test->name) == 0)
            run_here(test, arguments[0]);
    }
    if (count > 1)
        FAIL("no case is named %s", arguments[1]);
    return !passed;
}
