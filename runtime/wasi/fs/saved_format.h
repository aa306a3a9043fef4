/* How a file system is saved. Later releases must go on reading this. Numbers are little-endian. */
#pragma once

#include "base/common.h"

enum { SAVED_FILES_VERSION = 1 };

enum saved_record_type {
    SAVED_START,    /* `inode` is the next new one, and `value` the version. */
    SAVED_NODE,     /* `value` is its enum file_kind. A struct saved_node follows, and then a new link's target. */
    SAVED_DATA,     /* Bytes of the file, at the offset `value`. */
    SAVED_NAME,     /* A name in the directory, for the inode `value`, or for nothing if that is 0. */
    SAVED_NEW_NAME, /* The same for one that the image lacks. Its slot follows the name, in 4 bytes. */
};

/* `size` bytes follow it, unpadded. */
struct saved_record {
    uint32_t type, size;
    uint64_t inode, value;
};

struct saved_node {
    uint64_t accessed, modified, changed;
    uint64_t kept_size, size; /* A file is cut to the first, and then extended to the second. */
};

static_assert(sizeof(struct saved_record) == 24 && sizeof(struct saved_node) == 40, "they have no padding");
