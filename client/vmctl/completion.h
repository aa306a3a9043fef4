/* Shell completion. Each shell's script asks vmctl itself, so there is one set of rules. */
#pragma once

#include "client/vmctl/cli.h"

#define COMPLETION_REQUEST "__complete"

/* Prints what the last of `words` may become, one a line. Printing nothing leaves the shell to offer files. */
void completion_offer(struct cli *cli, char **words);
