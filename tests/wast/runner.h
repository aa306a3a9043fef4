/* Runs a script on a VM of its own. */
#pragma once

#include "config/settings.h"

#include <stdio.h>

struct tally {
    unsigned passed, failed;
};

/* Counts each command, and writes a line to `report` for each that fails. A script that cannot be parsed, or has no VM
 * to run on, counts as one failure. */
void runner_run_script(const char *name, struct bytes text, const struct settings *settings, struct tally *tally,
                       FILE *report);
