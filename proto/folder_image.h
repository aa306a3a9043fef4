/* Folders of this machine, listed and then read as one file archive. Links in them are never followed. */
#pragma once

#include "base/buffer.h"
#include "base/file_entry.h"
#include "base/vector.h"

#include <sys/stat.h>

/* A file, directory or link as it was when its folder was listed. */
struct folder_item {
    const char *path;   /* Within the folder. */
    const char *target; /* Of a link. */
    struct timespec modified, changed;
    uint64_t inode, size;
    mode_t mode;
    bool has_other_names;
};

struct folder {
    const char *host_path; /* Absolute, and free of links. */
    const char *guest_path;
    bool is_read_only;
    int fd;
    VECTOR(struct folder_item) items; /* In the order of strcmp, so a directory comes before what it holds. */
};

/* A zeroed one is empty. */
struct folder_image {
    struct arena arena;
    VECTOR(struct folder) folders;
    uint64_t size; /* Of the archive. */
    uint32_t item_count;

    /* How far it has been read. */
    uint32_t next_folder, next_entry; /* A folder's first entry is its mount. */
    const struct folder_item *open_item;
    int open_fd;
    uint64_t unread; /* Of the open item. */
};

/* Lists one more folder. Sockets, pipes and devices are listed, but left out of the archive. */
MUST_CHECK bool folder_image_add(struct folder_image *image, const char *host_path, const char *guest_path,
                                 bool is_read_only, struct fault *fault);
/* Appends the next part of the archive, until `to` holds about `enough` bytes. It fails if a file is no longer as it
 * was listed. */
MUST_CHECK bool folder_image_read(struct folder_image *image, struct buffer *to, size_t enough, struct fault *fault);
void folder_image_close(struct folder_image *image);

static inline bool folder_image_has_more(const struct folder_image *image)
{
    return image->open_item || image->next_folder < image->folders.count;
}

/* The index of the first item whose path does not sort before this one. */
uint32_t folder_search(const struct folder *folder, const char *path);
/* Or NULL. */
const struct folder_item *folder_find(const struct folder *folder, const char *path);

bool folder_item_is_unchanged(const struct folder_item *item, const struct stat *now);

static inline bool folder_item_is_in_archive(const struct folder_item *item)
{
    return S_ISREG(item->mode) || S_ISDIR(item->mode) || S_ISLNK(item->mode);
}
