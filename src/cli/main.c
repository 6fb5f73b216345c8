/* The `cgc` command: its subcommands, their arguments and their help. */
#include <stdlib.h>
#include <string.h>

#include "base/snapshot_format.h"
#include "cli/commands.h"
#include "cli/settings.h"

#define OUTPUT_SETTINGS                                                               \
    (SETTING_BIT(json) | SETTING_BIT(html) | SETTING_BIT(folded) | SETTING_BIT(top) | \
     SETTING_BIT(error_exitcode))
#define REPORT_SETTINGS (OUTPUT_SETTINGS | SETTING_BIT(suppressions))
#define LEAK_SETTINGS (REPORT_SETTINGS | SETTING_BIT(live))
#define RECLAIMING_SETTINGS (SETTING_BIT(mode) | SETTING_BIT(audit))

/* In place of a number of operands: a program and its arguments, before which options end. */
enum { A_COMMAND_LINE = -1 };

static const struct command {
    const char *name;
    int (*run)(char **operands);
    setting_set settings;
    int operand_count;
    const char *operands;
    const char *summary; /* NULL hides the command */
    const char *details;
} commands[] = {
    {"run", command_run, ~(LEAK_SETTINGS | SETTING_BIT(diagnose)), A_COMMAND_LINE,
     "[--] PROGRAM [ARGUMENT...]", "run a program with cgc as its malloc, reclaiming lost blocks",
     "Runs PROGRAM and its children with cgc as their malloc. free works as usual, and\n"
     "blocks that nothing points to are reclaimed. A program that links Boehm's libgc\n"
     "uses cgc in its place. The exit status is the program's.\n\n"
     "  cgc run --stats -- ./server --port 8080\n"},
    {"leaks", command_leaks, ~(RECLAIMING_SETTINGS | SETTING_BIT(diagnose)), A_COMMAND_LINE,
     "[--] PROGRAM [ARGUMENT...]", "run a program and report the memory that it lost",
     "Runs PROGRAM and, when it exits, prints to standard error the blocks that nothing\n"
     "points to, by allocation stack. It needs no rebuild; -g adds files and lines.\n"
     "Each child process gets its own report, and its files get its process id.\n\n"
     "  cgc leaks -- ./program input.txt\n"
     "  cgc leaks --error-exitcode 1 --html leaks.html -- ./tests\n"},
    {"protect", command_protect, ~(RECLAIMING_SETTINGS | SETTING_BIT(live)), A_COMMAND_LINE,
     "[--] PROGRAM [ARGUMENT...]", "run a program so that freeing too soon corrupts nothing",
     "Runs PROGRAM and its children with a malloc that reuses a freed block only once\n"
     "nothing points to it. Double and invalid frees are reported and ignored.\n\n"
     "  cgc protect -- ./server --port 8080\n"
     "  cgc protect --diagnose --error-exitcode 1 -- ./tests\n"},
    {"report", command_report, REPORT_SETTINGS, 1, "PID",
     "report on a process that is running under `cgc leaks`",
     "Prints what a process of yours has lost so far, what it holds, and why that is\n"
     "alive. The process must have been started by `cgc leaks`, and goes on running.\n\n"
     "  cgc report --json before.json 1234\n"},
    {"diff", command_diff, OUTPUT_SETTINGS, 2, "EARLIER.json LATER.json",
     "show what grew between two saved reports",
     "Prints the allocation sites, lost or live, that hold more in the later report.\n\n"
     "  cgc diff --html growth.html before.json after.json\n"},
    {"show", command_show, OUTPUT_SETTINGS, 1, "REPORT.json", "print a saved report, or convert it",
     "Prints a report that --json saved, and writes it in any other format asked for.\n\n"
     "  cgc show --html leaks.html leaks.json\n"},
    {RENDER_COMMAND, command_render, 0, 0, "< SNAPSHOT", NULL,
     "The library runs this to turn its raw snapshot into reports.\n"},
    {INSPECT_COMMAND, command_inspect, 0, 3, "-- PROGRAM PATH yes|no", NULL,
     "The library runs this to say so if a child cannot be checked. The last operand\n"
     "tells whether the child's environment preloads the library.\n"},
};

static void print_overview(FILE *out) {
    fputs("Usage: cgc COMMAND [OPTION...] OPERAND...\n\n"
          "A garbage-collecting malloc and leak checker for unmodified programs.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < LENGTH_OF(commands); i++)
        if (commands[i].summary)
            fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nExamples:\n"
          "  cgc run -- ./server\n"
          "  cgc leaks --json leaks.json -- ./program input.txt\n\n"
          "`cgc COMMAND --help` lists a command's options, and `man cgc` has the rest.\n"
          "`cgc --version` prints the version.\n",
          out);
}

static void print_help(const struct command *command) {
    printf("Usage: cgc %s [OPTION...] %s\n\n%s\nOptions:\n", command->name, command->operands,
           command->details);
    if (command->settings & SETTING_BIT(mode))
        puts("  --manual               only be a fast malloc: the same as --mode manual");
    settings_print_help(command->settings);
    puts("\nEach option is also a variable: --error-exitcode 1 is CGC_ERROR_EXITCODE=1.");
}

static bool asks_for_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static const struct command *find_command(const char *name) {
    for (size_t i = 0; i < LENGTH_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    fail("'%s' is not a command; try `cgc leaks -- PROGRAM` or `cgc --help`", name);
}

/* Returns how many arguments the option took. */
static size_t take_option(const struct command *command, char **arguments) {
    if (asks_for_help(arguments[0])) {
        print_help(command);
        exit(EXIT_SUCCESS);
    }
    if (command->settings & SETTING_BIT(mode) && strcmp(arguments[0], "--manual") == 0) {
        setting_set_text(SETTING_mode, "manual");
        return 1;
    }
    size_t taken = settings_take_option(arguments, command->settings);
    if (taken == 0)
        fail("%s is not an option of this command; see `cgc %s --help`", arguments[0],
             command->name);
    return taken;
}

/* Applies the options, and leaves only the operands in `arguments`. */
static void parse_arguments(const struct command *command, char **arguments) {
    bool takes_program = command->operand_count == A_COMMAND_LINE;
    bool options_ended = false;
    int count = 0;
    for (char **next = arguments; *next;) {
        if (options_ended || (*next)[0] != '-') {
            arguments[count++] = *next++;
            options_ended |= takes_program;
        } else if (strcmp(*next, "--") == 0) {
            options_ended = true;
            next++;
        } else {
            next += take_option(command, next);
        }
    }
    arguments[count] = NULL;
    if (takes_program ? count == 0 : count != command->operand_count)
        fail("usage: cgc %s [OPTION...] %s", command->name, command->operands);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_ERROR;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("cgc " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        if (argc > 2)
            print_help(find_command(argv[2]));
        else
            print_overview(stdout);
        return EXIT_SUCCESS;
    }
    const struct command *command = find_command(argv[1]);
    parse_arguments(command, argv + 2);
    settings_check(command->settings);
    return command->run(argv + 2);
}
