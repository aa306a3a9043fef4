/* Stdin, taken whole. What these return lies in cli->scratch. */
#pragma once

#include "client/vmctl/cli.h"

/* Fails if it is longer than `limit`. */
struct bytes input_read_all(struct cli *cli, size_t limit);
/* One line from the terminal, which does not echo it. Takes over cli->clean_up. */
struct bytes input_ask_secret(struct cli *cli, const char *name);
