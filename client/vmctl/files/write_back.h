/* Applies a guest's changes to the folders that it was given. It never writes outside them, and never replaces or
 * removes what is no longer as the guest saw it. Changes on the host to other files do not matter. */
#pragma once

#include "client/vmctl/files/changes.h"

/* Looks for conflicts and for links that lead outside, and writes nothing. */
MUST_CHECK bool write_back_check(struct change_set changes, struct fault *fault);
/* After that check. A failure leaves the changes before it applied, and every file whole. */
MUST_CHECK bool write_back_apply(struct change_set changes, struct fault *fault);
