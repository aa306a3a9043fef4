/* A daemon that serves this process alone, over a socket pair, and ends with it. */
#pragma once

#include "client/vmctl/cli.h"

/* The tenured beside this program, else the name to look for on PATH. */
char *private_daemon_path(struct cli *cli);

/* Starts it with `settings` (KEY=VALUE) for its tenant, and connects `cli` to it. It is stopped and waited for when
 * the command ends, or a signal ends us. It also serves HTTP at `http_url`, unless that is NULL. */
void private_daemon_start(struct cli *cli, const word_list *settings, char *http_url);
