/* Asks the daemon for names to complete. */
#pragma once

#include "client/vmctl/cli.h"

/* `kind` is tenant, module, instance, bucket or variable, in either case. Gives none for any other kind, if the daemon
 * does not answer at once, or if there are too many to choose from. */
word_list names_list(struct cli *cli, const char *kind);
