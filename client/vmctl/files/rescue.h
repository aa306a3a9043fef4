/* Saves changes that cannot be applied, so that the guest's work is not lost. */
#pragma once

#include "client/vmctl/files/changes.h"

/* For each folder with changes, makes FOLDER.changes-XXXXXX, or one of that name in `spare_directory` if it cannot be
 * put beside the folder. In it, `files` holds what the guest wrote, but for links that lead outside, and `removed`
 * lists what it removed. Appends their paths to `paths`, with commas between them. */
MUST_CHECK bool rescue_changes(struct change_set changes, const char *spare_directory, struct buffer *paths,
                               struct fault *fault);
