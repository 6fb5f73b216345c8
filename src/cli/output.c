/* Naming, opening and writing the files of a report. */
#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/exclusive_stream.h"
#include "cli/formats.h"
#include "cli/settings.h"

static const enum setting file_settings[] = {SETTING_json, SETTING_html, SETTING_folded};

enum { LEAKS_ON_A_TERMINAL = 50, LIVE_SITES = 10 };
/* Like a core file, whatever the umask: daemons clear theirs. */
enum { REPORT_FILE_MODE = 0600 };

#define PID_MARK "%p"

bool output_has_files(void) {
    for (size_t i = 0; i < LENGTH_OF(file_settings); i++)
        if (setting_text(file_settings[i]))
            return true;
    return false;
}

/* The standard stream that `path` names, or -1. Opening one anew would wipe a redirected file. */
static int stream_named(const char *path) {
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout") || !strcmp(path, "/dev/fd/1"))
        return STDOUT_FILENO;
    return !strcmp(path, "/dev/stderr") || !strcmp(path, "/dev/fd/2") ? STDERR_FILENO : -1;
}

static bool is_device_or_pipe(const char *path) {
    struct stat status;
    return stream_named(path) >= 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static void check_writable(const char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        fail("cannot write %s: it is a directory", path);
    char *directory = directory_of(path);
    if (access(exists ? path : directory, W_OK) != 0)
        fail("cannot write %s: %s", path, strerror(errno));
    free(directory);
}

void output_check_files(char *const *inputs) {
    static const enum setting written[] = {SETTING_json, SETTING_html, SETTING_folded, SETTING_log};
    for (size_t i = 0; i < LENGTH_OF(written); i++) {
        const char *path = setting_text(written[i]);
        if (!path || is_device_or_pipe(path))
            continue;
        check_writable(path);
        for (char *const *input = inputs; *input; input++)
            if (same_file(path, *input))
                fail("will not write a report over %s, which this command also reads", *input);
        for (size_t j = 0; j < i; j++)
            if (setting_text(written[j]) && strcmp(path, setting_text(written[j])) == 0)
                fail("%s is named for two outputs; give each a file of its own", path);
    }
}

void output_clear_files(void) {
    for (size_t i = 0; i < LENGTH_OF(file_settings); i++) {
        const char *path = setting_text(file_settings[i]);
        if (path && !is_device_or_pipe(path) && truncate(path, 0) != 0 && errno != ENOENT)
            fail("cannot write %s: %s", path, strerror(errno));
    }
}

/* "out.json" becomes "out.PID.json", and "out-%p.json" becomes "out-PID.json". From the second
   attempt on, PID is followed by the attempt's number. */
static char *name_with_pid(const char *pattern, uint32_t pid, unsigned attempt) {
    const char *mark = strstr(pattern, PID_MARK);
    const char *extension = strrchr(base_name(pattern), '.');
    if (!extension || extension == base_name(pattern))
        extension = pattern + strlen(pattern);
    char number[sizeof "-4294967295"] = "";
    if (attempt > 1)
        snprintf(number, sizeof number, "-%u", attempt);
    int kept = (int)((mark ? mark : extension) - pattern);
    return formatted("%.*s%s%" PRIu32 "%s%s", kept, pattern, mark ? "" : ".", pid, number,
                     mark ? mark + strlen(PID_MARK) : extension);
}

/* Sets `name` to the name in use, even on failure. */
static int create_file(const char *pattern, uint32_t pid, bool shares_names, char **name) {
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
    if (is_device_or_pipe(pattern) || (!shares_names && !strstr(pattern, PID_MARK))) {
        *name = formatted("%s", pattern);
        int stream = stream_named(pattern);
        return stream >= 0 ? dup(stream) : open(pattern, flags | O_TRUNC, REPORT_FILE_MODE);
    }
    for (unsigned attempt = 1;; attempt++) {
        *name = name_with_pid(pattern, pid, attempt);
        int descriptor = open(*name, flags | O_EXCL, REPORT_FILE_MODE);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
        free(*name);
    }
}

static bool save(enum setting format, const struct report *report, struct destination destination,
                 FILE *notes) {
    char *name;
    int descriptor =
        create_file(setting_text(format), report->pid, destination.shares_names, &name);
    bool saved = descriptor >= 0;
    if (saved) {
        FILE *out = open_exclusive_stream(descriptor);
        if (format == SETTING_json)
            write_json(out, report);
        else if (format == SETTING_html)
            write_html(out, report);
        else
            write_folded(out, report, destination.print_live);
        saved = close_exclusive_stream(out);
        saved &= close(descriptor) == 0;
    }
    if (!saved)
        complain("cannot write %s: %s", strcmp(name, "-") == 0 ? "to standard output" : name,
                 strerror(errno));
    else if (!is_device_or_pipe(name))
        fprintf(notes, "cgc: saved %s\n", name);
    free(name);
    return saved;
}

static bool wants_colour(int descriptor) {
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(descriptor) && !(refusal && *refusal) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

static size_t most_sites(size_t by_default) {
    size_t most = setting_value(SETTING_top, by_default);
    return most ? most : SIZE_MAX;
}

static bool print(const struct report *report, struct destination destination, const char *notes) {
    int descriptor = destination.text_descriptor;
    struct text_style style = {.colour = wants_colour(descriptor),
                               .with_live = destination.print_live,
                               .most_leaks =
                                   most_sites(isatty(descriptor) ? LEAKS_ON_A_TERMINAL : 0),
                               .most_live = most_sites(LIVE_SITES),
                               .notes = notes};
    FILE *out = open_exclusive_stream(descriptor);
    write_text(out, report, &style);
    bool printed = close_exclusive_stream(out);
    if (!printed && errno != EPIPE)
        complain("cannot print the report: %s", strerror(errno));
    return printed;
}

bool output_report(const struct report *report, struct destination destination) {
    char *notes;
    size_t size;
    FILE *note_stream = allocated(open_memstream(&notes, &size));
    bool complete = true;
    for (size_t i = 0; i < LENGTH_OF(file_settings); i++) {
        const char *path = setting_text(file_settings[i]);
        if (!path || report->reason == SNAPSHOT_ONE_BLOCK || report->reason == SNAPSHOT_AT_FAULT)
            continue;
        complete &= save(file_settings[i], report, destination, note_stream);
        if (stream_named(path) == STDOUT_FILENO)
            destination.text_descriptor = STDERR_FILENO;
    }
    fclose(note_stream);
    complete &= print(report, destination, allocated(notes));
    free(notes);
    return complete;
}
