/* The few shapes of /proc file that the library reads. */
#include "os/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/emulator.h"
#include "os/zone.h"

/* PF_IO_WORKER, in the flags field of a thread's stat file. */
enum { IO_WORKER_FLAG = 0x10, FIELDS_BEFORE_FLAGS = 6 };

int proc_open(const char *path) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

void proc_close(int descriptor) {
    if (descriptor >= 0)
        syscall(SYS_close, descriptor);
}

bool proc_read(const char *path, struct meta_array *text) {
    int file = proc_open(path);
    long got = -1;
    text->count = 0;
    while (file >= 0 && meta_array_reserve(text, 1, text->count + KILOBYTES(4))) {
        char *end = (char *)text->items + text->count;
        got = syscall(SYS_read, file, end, text->capacity - text->count - 1);
        if (got <= 0) {
            *end = '\0';
            break;
        }
        text->count += (size_t)got;
    }
    proc_close(file);
    return got == 0;
}

bool proc_read_thread(pid_t thread, const char *name, struct meta_array *text) {
    char path[48];
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
    return proc_read(path, text);
}

bool proc_list(const char *path, bool (*visit)(void *context, int number), void *context) {
    _Alignas(struct dirent64) char entries[1024];
    int folder = proc_open(path);
    long got = -1;
    bool wanted = true;
    while (wanted && folder >= 0 && (got = getdents64(folder, entries, sizeof entries)) > 0) {
        for (long at = 0; wanted && at < got;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            if (entry->d_name[0] != '.')
                wanted = visit(context, (int)strtol(entry->d_name, NULL, 10));
            at += entry->d_reclen;
        }
    }
    proc_close(folder);
    return got == 0;
}

size_t proc_thread_count(void) {
    struct stat status;
    /* The kernel gives the folder a link for each thread, besides the usual two. */
    return stat("/proc/self/task", &status) == 0 ? status.st_nlink - 2 : 0;
}

bool proc_thread_has_exited(pid_t thread) {
    char path[48], target;
    struct stat link;
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/exe", thread);
    return readlink(path, &target, 1) < 0 && errno == ENOENT && lstat(path, &link) == 0;
}

bool proc_thread_runs_program(pid_t thread) {
    if (proc_thread_has_exited(thread) || is_emulators_thread(thread))
        return false;
    struct meta_array text = {0};
    const char *field = proc_read_thread(thread, "stat", &text) ? strrchr(text.items, ')') : NULL;
    bool runs = true;
    if (field) {
        field += 2;
        for (int i = 0; i < FIELDS_BEFORE_FLAGS; i++)
            field = strchr(field, ' ') + 1;
        runs = !(strtoul(field, NULL, 10) & IO_WORKER_FLAG);
    }
    meta_array_free(&text, 1);
    return runs;
}

size_t proc_resident_bytes(void) {
    static struct meta_array text;
    if (!proc_read("/proc/thread-self/statm", &text))
        return 0;
    return strtoull(strchrnul(text.items, ' '), NULL, 10) * system_page_size();
}

long proc_status_number(const char *name) {
    static struct meta_array text;
    const char *field =
        proc_read("/proc/thread-self/status", &text) ? strstr(text.items, name) : NULL;
    return field ? strtol(field + strlen(name), NULL, 10) : -1;
}
