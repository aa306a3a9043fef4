/* How a folder differs from its image, as a change set: see base/file_entry.h. */
#pragma once

#include "runtime/wasi/fs/tree.h"

struct fs_change_visitor {
    /* `entry->data` has only a size: the bytes are in `contents`, which is NULL if there are none. */
    bool (*visit)(struct fs_change_visitor *visitor, const struct file_entry *entry, const struct fs_contents *contents,
                  struct fault *fault);
};

/* Visits nothing, not even the mount, if nothing has changed. Its cost follows what the guest has looked up or made,
 * not the size of the image. */
MUST_CHECK bool fs_list_changes(struct filesystem *fs, struct fs_node *mount, struct fs_change_visitor *visitor,
                                struct fault *fault);
