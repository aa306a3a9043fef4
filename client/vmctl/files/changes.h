/* Walks a guest's change set, which may be hostile, with the folder that each change is to. */
#pragma once

#include "client/vmctl/files/place.h"
#include "proto/folder_image.h"

struct change_set {
    const struct folder_image *image; /* What the guest was given. */
    struct bytes archive;
};

typedef bool change_visitor(const struct folder *folder, const struct file_entry *change, void *context,
                            struct fault *fault);

/* Stops at the first failure. It fails by itself on a malformed entry, or a folder that was not given as writable. */
MUST_CHECK bool changes_each(struct change_set changes, change_visitor *visit, void *context, struct fault *fault);

static inline bool change_is_link_to_outside(const struct file_entry *change)
{
    return change->kind == FILE_SYMLINK && !file_link_stays_inside(change->path, change->data);
}
