/* The progress line. A timer draws it, since addr2line can be silent for long on a large file. */
#include "cli/progress.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static struct {
    char line[80]; /* ends in the percentage, as "100%" */
    size_t length;
    size_t total;
    volatile sig_atomic_t percent;
    volatile sig_atomic_t drawn;
} progress;

static void draw(int signal_number) {
    (void)signal_number;
    int saved_errno = errno;
    char *digit = progress.line + progress.length - 2;
    for (int rest = progress.percent; rest > 0; rest /= 10)
        *digit-- = (char)('0' + rest % 10);
    progress.drawn = write(STDERR_FILENO, progress.line, progress.length) > 0;
    errno = saved_errno;
}

void progress_start(const char *activity, size_t total) {
    progress.total = total;
    if (!isatty(STDERR_FILENO))
        return;
    snprintf(progress.line, sizeof progress.line, ERASE_LINE "cgc: %s   0%%", activity);
    progress.length = strlen(progress.line);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = draw, .sa_flags = SA_RESTART}, NULL);
    struct itimerval timer = {.it_value.tv_sec = 1, .it_interval.tv_usec = 200000};
    setitimer(ITIMER_REAL, &timer, NULL);
}

void progress_set(size_t done) {
    progress.percent = (sig_atomic_t)(100 * done / progress.total);
}

void progress_end(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (progress.drawn)
        fputs(ERASE_LINE, stderr);
    progress.drawn = false;
}
