/* A file's bytes, copied on write a block at a time. Where there is no block they come from the image, and past the
 * image's end they are zero, so a small change to a large file is cheap and a hole takes no room. */
#pragma once

#include "runtime/wasi/fs/allocator.h"
#include "runtime/wasi/fs/error.h"

#define FS_BLOCK_SIZE (16 * KIB)

struct fs_contents {
    uint64_t size;
    struct bytes base; /* What truncating has left of the image's file. */
    struct fs_block **blocks;
    size_t block_capacity;

    /* Since it was last marked clean. */
    uint64_t lowest_size;
    uint32_t first_dirty, dirty_limit; /* No block outside this range has been written. */
};

/* As many of the bytes from `offset` on as lie together. Empty only at the end. Stale after the next change. */
struct bytes fs_contents_at(const struct fs_contents *contents, uint64_t offset);
size_t fs_contents_read(const struct fs_contents *contents, uint64_t offset, uint8_t *to, size_t size);

/* Also after a failure, `*written` bytes have been written. */
enum fs_error fs_contents_write(struct fs_contents *contents, struct fs_allocator *allocator, uint64_t offset,
                                struct bytes bytes, size_t *written);
enum fs_error fs_contents_resize(struct fs_contents *contents, uint64_t size);
/* Leaves it empty. */
void fs_contents_free(struct fs_contents *contents);

/* Visits what is in blocks, or with `only_dirty` what has been written there, and marks the contents clean. `visit` may
 * be NULL. */
void fs_contents_clean(struct fs_contents *contents, bool only_dirty,
                       void (*visit)(void *context, uint64_t offset, struct bytes bytes), void *context);
