#include "client/vmctl/files/changes.h"

#include "proto/file_archive.h"

static const struct folder *writable_folder(const struct folder_image *image, struct bytes guest_path)
{
    VECTOR_EACH(folder, &image->folders)
        if (!folder->is_read_only && bytes_equal(bytes_of_string(folder->guest_path), guest_path))
            return folder;
    return NULL;
}

bool changes_each(struct change_set changes, change_visitor *visit, void *context, struct fault *fault)
{
    const struct folder *folder = NULL;
    for (struct file_archive_reader reader = {changes.archive}; reader.rest.size;) {
        struct file_entry entry;
        if (!file_archive_next(&reader, &entry, fault))
            return false;
        if (entry.kind == FILE_MOUNT)
            folder = writable_folder(changes.image, entry.path);
        if (!folder)
            return fault_set(fault, FAULT_ARGUMENT, "the guest was not allowed to change \"%.*s\"",
                             FILE_PATH_ARGUMENTS(entry.path));
        if (entry.kind != FILE_MOUNT && !visit(folder, &entry, context, fault))
            return false;
    }
    return true;
}
