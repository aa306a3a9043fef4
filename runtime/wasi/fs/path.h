/* Operations on paths, with POSIX's rules. A path starts at a directory, and neither ".." nor a link can lead above
 * that. A failed operation changes nothing. */
#pragma once

#include "runtime/wasi/fs/tree.h"

struct fs_path {
    struct fs_node *start;
    struct bytes text;
    bool follows; /* A link at its end, in those operations that may follow one. */
};

enum fs_open_flags {
    FS_CREATE = 1,
    FS_DIRECTORY = 2,
    FS_EXCLUSIVE = 4,
    FS_TRUNCATE = 8,
    FS_FOR_WRITING = 16,
};

/* These two do not retain the node. Opening gives a file or a directory; finding may give a link. */
enum fs_error fs_open(struct filesystem *fs, struct fs_path path, unsigned flags, struct fs_node **node);
enum fs_error fs_find(struct filesystem *fs, struct fs_path path, struct fs_node **node);
/* The target is stale after the next change. */
enum fs_error fs_read_link(struct filesystem *fs, struct fs_path path, struct bytes *target);

enum fs_error fs_make_directory(struct filesystem *fs, struct fs_path path);
enum fs_error fs_make_symlink(struct filesystem *fs, struct bytes target, struct fs_path path);
enum fs_error fs_link(struct filesystem *fs, struct fs_path from, struct fs_path to);
enum fs_error fs_rename(struct filesystem *fs, struct fs_path from, struct fs_path to);
enum fs_error fs_unlink(struct filesystem *fs, struct fs_path path);
enum fs_error fs_remove_directory(struct filesystem *fs, struct fs_path path);
