/* Modules of a script that import from one another. A script instantiates them one at a time, with calls in between,
 * so they are found beforehand and made into one sealed group, whose members are initialised as the script gets there.
 */
#pragma once

#include "tests/support/group.h"
#include "tests/wast/script.h"

struct linking {
    struct named_group group;
    struct instance *instance; /* NULL if the script links nothing. */
};

/* Sets `member` or `link_fault` in each command that instantiates such a module. */
MUST_CHECK bool linking_open(struct linking *linking, struct thread *thread, struct arena *arena,
                             const struct script *script, struct fault *fault);
