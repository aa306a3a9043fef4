/* An instance's files, and its handles to them. The file system itself is in fs/. */
#pragma once

#include "base/buffer.h"
#include "runtime/wasi/fs/path.h"
#include "runtime/wasi/stream.h"

struct thread;

/* An open file or directory. Its streams read and write at `position`, and move it. A copy is as good as the original
 * while that stays open. */
struct wasi_file {
    struct wasi_stream input, output;
    struct filesystem *fs;
    struct fs_node *node;
    uint64_t position;
    bool appends;
    bool is_preopen;
    enum fs_error write_error;     /* While there is one, the output is broken. The face clears it. */
    uint64_t denied, denied_below; /* The face's own: rights that it lacks, and that what it opens will lack. */
};

extern const struct resource_type wasi_file_type;

/* For the embedder, from a managed thread. Adds an image's folders, and a handle to each. False for lack of memory. */
MUST_CHECK bool wasi_mount(struct wasi *wasi, struct thread *thread, const struct image *image);
/* After resource_table_close. */
void wasi_unmount(struct wasi *wasi);

/* Every use of the file system that may allocate comes after this, in the same call and in the native state, since it
 * collects garbage on `thread` before it gives up. NULL if there are no files. */
struct filesystem *wasi_files(const struct wasi *wasi, struct thread *thread);

/* A new handle, which holds the node. NO_HANDLE for lack of memory. */
uint32_t wasi_file_open(struct wasi *wasi, struct fs_node *node);
/* NULL if the handle is not that of a file or directory. */
struct wasi_file *wasi_file_get(const struct wasi *wasi, uint32_t handle);

/* An open file in saved state. Restoring comes between fs_restore and fs_restore_finish. It takes what was saved off
 * the front of `saved`, and gives an object of wasi_file_type that is in no table yet. */
void wasi_file_save(const struct wasi_file *file, struct buffer *out);
struct wasi_file *wasi_file_restore(struct filesystem *fs, struct bytes *saved, struct fault *fault);
