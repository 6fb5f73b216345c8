/* The subcommands. */
#include "cli/commands.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/compare.h"
#include "cli/formats.h"
#include "cli/launch.h"
#include "cli/output.h"
#include "cli/program.h"
#include "cli/request.h"
#include "cli/settings.h"
#include "cli/snapshot.h"

int command_run(char **operands) {
    launch(operands);
}

int command_leaks(char **operands) {
    setting_set_text(SETTING_mode, "leaks");
    launch(operands);
}

int command_protect(char **operands) {
    setting_set_text(SETTING_mode, "protect");
    launch(operands);
}

int command_inspect(char **operands) {
    setenv("PATH", operands[1], true);
    char *program = program_find(operands[0]);
    if (program)
        program_inspect_child(program, strcmp(operands[2], "yes") == 0);
    free(program);
    return EXIT_SUCCESS;
}

/* For the commands whose result is the report itself. */
static int present(const struct report *report) {
    struct destination destination = {.text_descriptor = STDOUT_FILENO, .print_live = true};
    if (!output_report(report, destination))
        return STATUS_ERROR;
    return report_has_faults(report) ? (int)setting_value(SETTING_error_exitcode, 0) : 0;
}

static bool load_suppressions(struct suppressions *suppressions) {
    const char *paths = setting_text(SETTING_suppressions);
    return !paths || suppressions_add_files(suppressions, paths);
}

static struct report convert(const struct snapshot *snapshot, struct suppressions *suppressions,
                             bool with_live) {
    if (snapshot->suppressions)
        suppressions_add_text(suppressions, snapshot->suppressions, "__lsan_default_suppressions");
    return snapshot_to_report(snapshot, suppressions, with_live);
}

static pid_t parse_pid(const char *text) {
    char *end;
    long pid = strtol(text, &end, 10);
    if (*end || pid <= 0 || pid > INT_MAX)
        fail("'%s' is not a process id", text);
    return (pid_t)pid;
}

int command_report(char **operands) {
    pid_t pid = parse_pid(operands[0]);
    struct suppressions suppressions = {0};
    if (!load_suppressions(&suppressions))
        return STATUS_ERROR;
    output_check_files((char *[]){(char *)setting_text(SETTING_suppressions), NULL});
    size_t size;
    const char *data = request_snapshot(pid, &size);
    struct snapshot snapshot;
    snapshot_parse(&snapshot, data, size);
    struct report report = convert(&snapshot, &suppressions, true);
    return present(&report);
}

int command_diff(char **operands) {
    output_check_files(operands);
    struct report earlier = read_saved_report(operands[0]);
    struct report later = read_saved_report(operands[1]);
    struct report growth = compare_reports(&earlier, &later);
    return present(&growth);
}

int command_show(char **operands) {
    output_check_files(operands);
    struct report report = read_saved_report(operands[0]);
    return present(&report);
}

/* Only the first process's verdict gets the file names as they were given. */
static bool shares_names(const struct snapshot_process *process) {
    const char *first = getenv(FIRST_PID_VARIABLE);
    return process->reason == SNAPSHOT_ON_REQUEST ||
           (first && strtoul(first, NULL, 10) != process->pid);
}

/* Bad suppressions and unwritable files are only complained of: the run cannot be repeated. */
int command_render(char **operands) {
    (void)operands;
    signal(SIGPIPE, SIG_IGN);
    size_t size;
    const char *data = read_descriptor(STDIN_FILENO, &size);
    if (!data)
        fail("cannot read the snapshot: %s", strerror(errno));
    struct snapshot snapshot;
    snapshot_parse(&snapshot, data, size);
    settings_anchor_paths(snapshot.directory);
    struct suppressions suppressions = {0};
    load_suppressions(&suppressions);

    uint32_t reason = snapshot.process.reason;
    struct destination destination = {.text_descriptor = STDERR_FILENO,
                                      .print_live = setting_value(SETTING_live, false) ||
                                                    reason == SNAPSHOT_ON_REQUEST ||
                                                    reason == SNAPSHOT_ONE_BLOCK,
                                      .shares_names = shares_names(&snapshot.process)};
    struct report report =
        convert(&snapshot, &suppressions, destination.print_live || output_has_files());
    bool has_faults = report_has_faults(&report);
    if (has_faults || (reason != SNAPSHOT_LEAK_CHECK && reason != SNAPSHOT_AT_FAULT))
        output_report(&report, destination);
    return has_faults ? RENDER_LEAKS : RENDER_NO_LEAKS;
}
