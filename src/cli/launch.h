/* Running a program on the library. */
#ifndef CGC_CLI_LAUNCH_H
#define CGC_CLI_LAUNCH_H

/* Becomes the program, so its exit status, signals and streams need no passing on. */
_Noreturn void launch(char **command);

#endif
