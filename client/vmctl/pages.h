/* Lists that the daemon gives a page at a time. */
#pragma once

#include "client/vmctl/cli.h"

/* Like cli_call, for a method whose request has `page_size`. Returns one reply that holds the items of every page. */
void *pages_read_all(struct cli *cli, const char *method, ProtobufCMessage *request);
