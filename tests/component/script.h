/* Runs scripts whose subjects are components in binary form, as convert.py writes them. */
#pragma once

#include "tests/wast/runner.h"

/* Whether its first command is about a component. */
bool component_script_is(struct bytes text);
/* As runner_run_script. */
void component_script_run(const char *name, struct bytes text, const struct settings *settings, struct tally *tally,
                          FILE *report);
