/* Settings as --set gives them. */
#pragma once

#include "client/vmctl/cli.h"

/* Each KEY=VALUE of --set, checked against the table of settings, with paths made absolute for the daemon. */
word_list settings_from_flags(struct cli *cli);
