/* The read-only layer of the file system: folders that never change, which any number of instances share. */
#pragma once

#include "base/arena.h"
#include "base/file_entry.h"

struct image_node {
    struct bytes name;                 /* Of a mount, its whole path. */
    struct bytes data;                 /* A file's contents, or a link's target. */
    const struct image_node *children; /* In order of name. */
    uint64_t modified;
    uint32_t child_count;
    uint32_t number; /* Its place in a preorder walk of the image, from 1 on. Saved state relies on this. */
    uint16_t mode;
    uint8_t kind;      /* FILE_REGULAR, FILE_DIRECTORY or FILE_SYMLINK. */
    bool is_read_only; /* For a mount. */
};

/* A zeroed one has no folders. */
struct image {
    struct arena arena;
    const struct image_node *mounts;
    uint32_t mount_count;
};

/* Indexes a list that starts with a mount and whose entries have passed file_entry_check. It reorders the list. The
 * image points to the entries' paths and data, but not to the entries. */
MUST_CHECK bool image_build(struct image *image, struct budget *budget, struct file_entry *entries, size_t count,
                            struct fault *fault);
void image_free(struct image *image);

/* NULL if there is none. */
const struct image_node *image_find(const struct image_node *directory, struct bytes name);
/* Of `count` neighbours, the one that is numbered `number` or would hold that node. NULL if none would. */
const struct image_node *image_find_number(const struct image_node *nodes, uint32_t count, uint32_t number);

/* Fails if one of the mounts of `upper` would hide files of `lower`. */
MUST_CHECK bool image_check_beside(const struct image *upper, const struct image *lower, struct fault *fault);
