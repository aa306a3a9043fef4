/* Folders on their way into the worker, and what a guest has changed in them on its way out. */
#pragma once

#include "runtime/wasi/fs/tree.h"
#include "worker/pipe.h"

/* An archive in memory, and its index. */
struct folders {
    struct image image;
    size_t size;
    uint8_t archive[];
};

/* From the job itself, on its managed thread. Takes an archive of `size` bytes, which starts with `first` and goes on
 * in `pipe`, and charges it to `memory`. */
struct folders *folders_receive(struct job *job, struct bytes first, struct pipe *pipe, uint64_t size,
                                struct fault *fault);
/* These take NULL. */
size_t folders_footprint(const struct folders *folders);
void folders_free(struct folders *folders);

/* Where a change set goes: into the pipe, or if that is NULL, into the buffer. */
struct change_sink {
    struct job *job;
    struct pipe *pipe;
    struct buffer *buffer;
    uint64_t buffer_limit;
};

/* From the job itself, on its managed thread. Writes what has changed in the last `mount_count` mounts. */
MUST_CHECK bool folders_write_changes(const struct wasi *wasi, uint32_t mount_count, struct change_sink sink,
                                      struct fault *fault);
