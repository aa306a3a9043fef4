/* The arguments and results of guests' functions, as a command line has them. */
#pragma once

#include "client/vmctl/cli.h"

/* null, data:TEXT, @FILE, or a literal that the daemon reads as the type of its parameter. */
Tenure__V1__Value *value_parse(struct cli *cli, char *word);

/* Numbers come out so that reading them back gives the same bits, but for the payloads of NaNs. Bytes come out raw. */
void value_format(struct buffer *out, const Tenure__V1__Value *value);
