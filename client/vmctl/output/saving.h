/* Writing a file so that it appears whole or not at all. One file is being saved at a time. */
#pragma once

#include "client/vmctl/cli.h"

enum saving_mode { SAVING_PRIVATE = 0600, SAVING_ORDINARY = 0666 };

static inline bool saving_is_stdout(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* Stdout, a pipe or a device is written directly. Takes over cli->clean_up. */
void saving_begin(struct cli *cli, const char *path, enum saving_mode mode);
void saving_write(struct cli *cli, struct bytes data);
void saving_finish(struct cli *cli);
/* Says what was saved, unless that went to stdout. */
void saving_report(struct cli *cli, const char *path, uint64_t size);
