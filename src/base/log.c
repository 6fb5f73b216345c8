/* Output through raw system calls, which unlike libc's are not cancellation points. */
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Above what programs pick by number, and within the usual limit of 1,024. */
enum { SAVED_DESCRIPTOR = 1000 };

static struct {
    int saved_stderr;
    dev_t saved_device;
    ino_t saved_inode;
    char pattern[PATH_MAX];
} destination;

void log_set_file(const char *pattern) {
    /* Made absolute now, since the program may change directory. */
    char *path = destination.pattern;
    size_t used = pattern[0] != '/' && getcwd(path, PATH_MAX) ? strlen(path) : 0;
    (void)snprintf(path + used, PATH_MAX - used, "%s%s", used ? "/" : "", pattern);
}

void log_save_stderr(void) {
    struct rlimit limit;
    struct stat status;
    if (destination.saved_stderr || getrlimit(RLIMIT_NOFILE, &limit) ||
        fstat(STDERR_FILENO, &status))
        return;
    destination.saved_device = status.st_dev;
    destination.saved_inode = status.st_ino;
    int lowest = (int)min_size(SAVED_DESCRIPTOR, limit.rlim_cur - 1);
    destination.saved_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, lowest);
}

static bool is_original_stderr(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == destination.saved_device &&
           status.st_ino == destination.saved_inode;
}

static int open_file(void) {
    char path[PATH_MAX + 16];
    size_t length = 0;
    for (const char *at = destination.pattern; *at && length < PATH_MAX; at++) {
        if (at[0] == '%' && at[1] == 'p') {
            length += (size_t)snprintf(path + length, 16, "%d", getpid());
            at++;
        } else {
            path[length++] = *at;
        }
    }
    path[length] = '\0';
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC,
                        0600);
}

int log_open(void) {
    int file = destination.pattern[0] ? open_file() : -1;
    if (file >= 0)
        return file;
    if (destination.saved_stderr <= 0)
        return STDERR_FILENO;
    /* The program may have reused either number for a file of its own. */
    if (is_original_stderr(destination.saved_stderr))
        return destination.saved_stderr;
    return is_original_stderr(STDERR_FILENO) ? STDERR_FILENO : -1;
}

void log_close(int descriptor) {
    bool borrowed = (descriptor == STDERR_FILENO && !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC)) ||
                    (descriptor > 0 && descriptor == destination.saved_stderr &&
                     is_original_stderr(descriptor));
    if (destination.pattern[0] && !borrowed)
        syscall(SYS_close, descriptor);
}

void log_print(const char *format, ...) {
    int saved_errno = errno;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    int descriptor = log_open();
    syscall(SYS_write, descriptor, text, strlen(text));
    log_close(descriptor);
    errno = saved_errno;
}
