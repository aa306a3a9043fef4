/* The bytes of modules, as a load brings them: in its message, or in a file of the daemon's cache. A binary module is
 * loaded in place, and keeps them. */
#pragma once

#include "base/backing.h"
#include "proto/module_file.h"
#include "runtime/vm.h"

struct received_source {
    struct backing backing;
    struct bytes module;
    void *message; /* That it lies in, or else: */
    struct bytes mapping;
    struct module_file_sizes sizes;
    int descriptor; /* -1 if it is not kept open. */
};

/* Both have one reference. They take over the message, which is for budget_free, or the descriptor, even if they fail.
 */
struct received_source *received_source_in_message(void *message, struct bytes module, struct fault *fault);
struct received_source *received_source_map(int descriptor, struct module_file_sizes sizes, struct fault *fault);

/* Those of the module's files that came with it. */
struct bytes received_source_files(const struct received_source *source);
/* Gives the module the image in the file, if there is one and it is right. `loaded` is what the module points into. */
void received_source_lend_image(struct received_source *source, struct module *module, struct bytes loaded);
/* On a managed thread. If `preparation` is not NULL, it is left with one, or empty. */
struct module *received_source_load(struct thread *thread, struct received_source *source, struct buffer *preparation,
                                    struct fault *fault);
