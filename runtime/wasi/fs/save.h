/* Saving a file system's writable layer, whole or as changes, and restoring it. The bytes are a list of records that
 * name nodes by inode, and hold no address. They do not keep the order in which a directory lists new names. */
#pragma once

#include "base/buffer.h"
#include "runtime/wasi/fs/tree.h"

/* Appends the whole layer, or what has changed since the last save or restore, which may be nothing. The first save is
 * always whole. If `out` fails, the next must be whole too. */
void fs_save(struct filesystem *fs, bool is_whole, struct buffer *out);

/* Restoring starts from a file system that has just been mounted with the same images. It takes a whole save and then
 * each later one, all of which may be hostile. Then open nodes can be found and retained, and then it must be finished.
 * After a failure, the file system can only be freed. */
MUST_CHECK bool fs_restore(struct filesystem *fs, struct bytes saved, struct fault *fault);
struct fs_node *fs_restore_find(struct filesystem *fs, uint64_t inode, struct fault *fault);
MUST_CHECK bool fs_restore_finish(struct filesystem *fs, struct fault *fault);
