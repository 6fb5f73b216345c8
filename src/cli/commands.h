/* What each subcommand does once its options are in the environment. Each gets its operands, a list
   that ends in NULL, and returns the exit status. */
#ifndef CGC_CLI_COMMANDS_H
#define CGC_CLI_COMMANDS_H

int command_run(char **operands);
int command_leaks(char **operands);
int command_protect(char **operands);
int command_report(char **operands);
int command_diff(char **operands);
int command_show(char **operands);
int command_render(char **operands);
int command_inspect(char **operands);

#endif
