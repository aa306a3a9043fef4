/* Folders, and changes to them, as lists of entries. proto/file_archive.h encodes such a list.
 *
 * A list has a FILE_MOUNT for each folder, followed by the entries within that folder.
 *
 * In an image they come in any order, and a directory need not be listed if something in it is.
 *
 * In a change set they are applied in order. A file or link replaces the file or link at its path. Whatever else is in
 * the way has a FILE_REMOVED first, and a new directory comes before its contents. */
#pragma once

#include "base/fault.h"

enum file_kind {
    FILE_REGULAR,
    FILE_DIRECTORY,
    FILE_SYMLINK,
    FILE_MOUNT,
    /* Only in a change set. */
    FILE_REMOVED, /* With all that is in it. */
    FILE_TOUCHED, /* Only its time of modification has changed. */
    FILE_KIND_COUNT
};

enum {
    FILE_NAME_LONGEST = 255,
    FILE_PATH_LONGEST = 4095,   /* Also of a link's target. */
    FILE_MOUNT_LIMIT = 64,      /* In one list. */
    FILE_ENTRY_LIMIT = 1000000, /* In one list, with the directories that are implied. */
};

/* Of one file, and of one encoded list. */
#define FILE_SIZE_LIMIT (4 * GIB)

struct file_entry {
    enum file_kind kind;
    /* UTF-8. Of a mount, where the guest sees it. Of any other, names joined by single slashes, from its mount on;
     * none of them is "." or "..". */
    struct bytes path;
    struct bytes data; /* A file's contents, or a link's target. */
    uint64_t modified; /* In nanoseconds since 1970. */
    uint32_t mode;     /* Permissions, up to 0777, which stay with a file when a guest moves it. 0 for a new one. */
    bool is_read_only; /* For a mount. */
};

/* Checks all that is said above about a single entry, with a message that names its path. */
MUST_CHECK bool file_entry_check(const struct file_entry *entry, struct fault *fault);

/* Takes the first name off a path, with the slashes around it. The name is empty if there is none. */
struct bytes file_path_next(struct bytes *path);

/* Whether a link at `path` leads to a place within its mount, whatever other such links it meets. For that its target
 * must be relative, and have ".." only at its start. */
bool file_link_stays_inside(struct bytes path, struct bytes target);

static inline bool file_name_is_dot(struct bytes name)
{
    return bytes_equal(name, bytes_of_string("."));
}

static inline bool file_name_is_dot_dot(struct bytes name)
{
    return bytes_equal(name, bytes_of_string(".."));
}

/* For messages: printf's arguments for "%.*s". */
#define FILE_PATH_ARGUMENTS(path) (int)MIN((path).size, 512), (const char *)(path).data
