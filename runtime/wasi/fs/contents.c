#include "runtime/wasi/fs/contents.h"

#include "base/file_entry.h"

/* It stands for its whole range of the file. That is zero past `size`, and past the file's end. */
struct fs_block {
    uint32_t size;
    uint16_t dirty_start, dirty_end;
    uint8_t data[];
};

static struct fs_block *block_at(const struct fs_contents *contents, uint64_t index)
{
    return index < contents->block_capacity ? contents->blocks[index] : NULL;
}

static struct bytes slice(struct bytes bytes, uint64_t offset, size_t limit)
{
    return offset < bytes.size ? (struct bytes){bytes.data + offset, MIN(bytes.size - offset, limit)}
                               : (struct bytes){0};
}

struct bytes fs_contents_at(const struct fs_contents *contents, uint64_t offset)
{
    static uint8_t zeros[FS_BLOCK_SIZE];
    if (offset >= contents->size)
        return (struct bytes){0};
    const struct fs_block *block = block_at(contents, offset / FS_BLOCK_SIZE);
    size_t within = offset % FS_BLOCK_SIZE, limit = MIN(FS_BLOCK_SIZE - within, contents->size - offset);
    struct bytes piece =
        block ? slice((struct bytes){block->data, block->size}, within, limit) : slice(contents->base, offset, limit);
    return piece.size ? piece : (struct bytes){zeros, limit};
}

size_t fs_contents_read(const struct fs_contents *contents, uint64_t offset, uint8_t *to, size_t size)
{
    size_t done = 0;
    while (done < size) {
        struct bytes piece = slice(fs_contents_at(contents, offset + done), 0, size - done);
        if (piece.size == 0)
            break;
        memcpy(to + done, piece.data, piece.size);
        done += piece.size;
    }
    return done;
}

static bool reserve_index(struct fs_contents *contents, struct fs_allocator *allocator, size_t index)
{
    if (index < contents->block_capacity)
        return true;
    size_t capacity = MAX(index + 1, 2 * contents->block_capacity), entry_size = sizeof(struct fs_block *);
    struct fs_block **blocks =
        fs_enlarge(allocator, contents->blocks, contents->block_capacity * entry_size, capacity * entry_size);
    if (!blocks)
        return false;
    contents->blocks = blocks;
    contents->block_capacity = capacity;
    return true;
}

/* The block, with at least `needed` bytes, or NULL. Only a file's first block grows by steps. */
static struct fs_block *writable_block(struct fs_contents *contents, struct fs_allocator *allocator, size_t index,
                                       size_t needed)
{
    struct fs_block *old = block_at(contents, index);
    if (old && old->size >= needed)
        return old;
    if (!reserve_index(contents, allocator, index))
        return NULL;
    struct bytes kept =
        old ? (struct bytes){old->data, old->size} : slice(contents->base, index * FS_BLOCK_SIZE, FS_BLOCK_SIZE);
    size_t size = index ? FS_BLOCK_SIZE : MIN(MAX(needed, 2 * kept.size), FS_BLOCK_SIZE);
    struct fs_block *block = fs_allocate_if_spare(allocator, sizeof *block + size);
    if (!block)
        return NULL;
    *block = old ? *old : (struct fs_block){0};
    block->size = (uint32_t)size;
    if (kept.size)
        memcpy(block->data, kept.data, kept.size);
    budget_free(old);
    return contents->blocks[index] = block;
}

static void mark_dirty(struct fs_contents *contents, uint32_t index, size_t start, size_t end)
{
    struct fs_block *block = contents->blocks[index];
    block->dirty_start = (uint16_t)(block->dirty_end ? MIN(block->dirty_start, start) : start);
    block->dirty_end = (uint16_t)MAX(block->dirty_end, end);
    contents->first_dirty = contents->dirty_limit ? MIN(contents->first_dirty, index) : index;
    contents->dirty_limit = MAX(contents->dirty_limit, index + 1);
}

enum fs_error fs_contents_write(struct fs_contents *contents, struct fs_allocator *allocator, uint64_t offset,
                                struct bytes bytes, size_t *written)
{
    for (*written = 0; *written < bytes.size;) {
        if (offset >= FILE_SIZE_LIMIT)
            return FS_TOO_LARGE;
        size_t within = offset % FS_BLOCK_SIZE, size = MIN(bytes.size - *written, FS_BLOCK_SIZE - within);
        struct fs_block *block = writable_block(contents, allocator, offset / FS_BLOCK_SIZE, within + size);
        if (!block)
            return FS_NO_SPACE;
        memcpy(block->data + within, bytes.data + *written, size);
        mark_dirty(contents, (uint32_t)(offset / FS_BLOCK_SIZE), within, within + size);
        *written += size;
        offset += size;
        contents->size = MAX(contents->size, offset);
    }
    return FS_OK;
}

static size_t blocks_in(uint64_t size)
{
    return align_up(size, FS_BLOCK_SIZE) / FS_BLOCK_SIZE;
}

static void truncate_to(struct fs_contents *contents, uint64_t size)
{
    for (size_t i = blocks_in(size); i < MIN(blocks_in(contents->size), contents->block_capacity); i++) {
        budget_free(contents->blocks[i]);
        contents->blocks[i] = NULL;
    }
    struct fs_block *last = block_at(contents, size / FS_BLOCK_SIZE);
    size_t within = size % FS_BLOCK_SIZE;
    if (last && within < last->size)
        memset(last->data + within, 0, last->size - within);
    contents->base.size = MIN(contents->base.size, size);
    contents->lowest_size = MIN(contents->lowest_size, size);
}

enum fs_error fs_contents_resize(struct fs_contents *contents, uint64_t size)
{
    if (size > FILE_SIZE_LIMIT)
        return FS_TOO_LARGE;
    if (size < contents->size)
        truncate_to(contents, size);
    contents->size = size;
    return FS_OK;
}

void fs_contents_free(struct fs_contents *contents)
{
    truncate_to(contents, 0);
    budget_free(contents->blocks);
    *contents = (struct fs_contents){0};
}

void fs_contents_clean(struct fs_contents *contents, bool only_dirty,
                       void (*visit)(void *context, uint64_t offset, struct bytes bytes), void *context)
{
    size_t limit = only_dirty ? contents->dirty_limit : contents->block_capacity;
    for (size_t i = only_dirty ? contents->first_dirty : 0; i < limit; i++) {
        struct fs_block *block = contents->blocks[i];
        if (!block)
            continue;
        uint64_t offset = i * FS_BLOCK_SIZE;
        size_t start = only_dirty ? block->dirty_start : 0, end = only_dirty ? block->dirty_end : block->size;
        end = MIN(end, contents->size - offset);
        if (visit && start < end)
            visit(context, offset + start, (struct bytes){block->data + start, end - start});
        block->dirty_start = block->dirty_end = 0;
    }
    contents->lowest_size = contents->size;
    contents->first_dirty = contents->dirty_limit = 0;
}
