/* The parts of help that the manual shares. */
#pragma once

#include "client/vmctl/commands.h"

#define HELP_SUMMARY "runs WebAssembly programs on Tenure, and operates its daemon"
#define HELP_EXIT_CODES                                                                                                \
    "run and exec exit with the guest's code, or with 134 on a trap or an uncaught exception. Any command exits with " \
    "124 on a deadline, 2 on wrong usage, 141 when its reader closes the pipe, and 1 on any other failure."

/* "-t, --tenant TENANT" */
const char *help_flag_usage(struct arena *arena, enum flag flag);
/* The flag's help, and its environment variable. */
const char *help_flag_meaning(struct arena *arena, enum flag flag);
/* "vmctl compile [FLAG]... FILE" */
const char *help_synopsis(struct arena *arena, const struct command *command);
/* Each line of the command's examples, after `prefix`. */
const char *help_examples(struct arena *arena, const struct command *command, const char *prefix);
