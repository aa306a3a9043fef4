/* Reading the command line. Flags may stand anywhere before "--". */
#pragma once

#include "client/vmctl/commands.h"

/* Fills in the flags, and leaves all other words in `operands` and `trailing`. `words` ends in NULL. */
void arguments_read(struct cli *cli, char **words);

/* The flag that "--name", "--name=value", "-n" or "-nvalue" gives, else FLAG_COUNT. */
enum flag arguments_find_flag(const char *word);
/* The value within such a word, or NULL. */
char *arguments_attached_value(char *word);

/* The command that the first of `operands` name, or NULL. */
const struct command *arguments_find_command(const word_list *operands);

/* Sets cli->command, takes its name off the operands, and checks the rest of the line against it. */
void arguments_choose_command(struct cli *cli);

/* Fails, and names what may have been meant. */
_Noreturn void arguments_fail_on_command(struct cli *cli);

/* Splits KEY=VALUE. Returns the key, and leaves *value NULL if there is no '='. */
char *arguments_split_pair(struct cli *cli, const char *pair, char **value);
