/* The command line: runs files and expressions in order. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lisp.h"

static const char usage[] = "usage: lisp [--movable] {FILE | -e TEXT | -}...\n";

static FILE *open_source(char ***argument) {
    const char *name = **argument;
    if (strcmp(name, "-") == 0)
        return stdin;
    if (name[0] != '-')
        return fopen(name, "r");
    if (strcmp(name, "-e") != 0 || !*++*argument) {
        fputs(usage, stderr);
        exit(2);
    }
    return fmemopen(**argument, strlen(**argument), "r");
}

int main(int count, char **arguments) {
    bool movable = false;
    for (int i = 1; i < count; i++)
        movable |= strcmp(arguments[i], "--movable") == 0;
    if (count == 1 + movable) {
        fputs(usage, stderr);
        return 2;
    }
    heap_start(movable);
    define_primitives();
    for (char **argument = arguments + 1; *argument; argument++) {
        if (strcmp(*argument, "--movable") == 0)
            continue;
        FILE *file = open_source(&argument);
        for (value form; file && read_form(file, &form);)
            run(compile(form));
        if (!file || ferror(file))
            fail(strerror(errno), intern(*argument));
        if (file != stdin)
            fclose(file);
    }
    return 0;
}
