/* Preview 1's other functions on descriptors. A descriptor is a handle, and its resource's flags are its fdflags. */
#include "runtime/wasi/preview1_file.h"
#include "runtime/wasi/preview1_functions.h"

static struct resource *descriptor(struct tenure_call *call, uint32_t fd)
{
    return resource_table_get(&wasi_of(call)->resources, fd);
}

int32_t preview1_fd_close(struct tenure_call *call, uint32_t fd)
{
    return resource_table_remove(&wasi_of(call)->resources, fd) ? WASI_SUCCESS : WASI_EBADF;
}

int32_t preview1_fd_renumber(struct tenure_call *call, uint32_t from, uint32_t to)
{
    return resource_table_move(&wasi_of(call)->resources, from, to) ? WASI_SUCCESS : WASI_EBADF;
}

/* ---- Flags and rights */

/* wasi-libc takes a character device that cannot seek for a terminal, and then flushes every line. */
static uint8_t pipe_type(struct tenure_call *call, const struct resource *resource)
{
    return wasi_is_terminal(wasi_of(call), resource) ? WASI_CHARACTER_DEVICE : WASI_UNKNOWN_FILE;
}

static uint64_t pipe_rights(const struct resource *resource)
{
    return (resource->type->input ? WASI_RIGHT_READ : 0) | (resource->type->output ? WASI_RIGHT_WRITE : 0) |
           WASI_RIGHT_SET_FLAGS | WASI_RIGHT_FILESTAT_GET | WASI_RIGHT_POLL;
}

int32_t preview1_fd_fdstat_get(struct tenure_call *call, uint32_t fd, uint32_t result)
{
    const struct resource *resource = descriptor(call, fd);
    const struct wasi_file *file = wasi_file_get(wasi_of(call), fd);
    if (!resource)
        return WASI_EBADF;
    struct wasi_fdstat status = {
        .filetype = file ? preview1_filetype(file->node->kind) : pipe_type(call, resource),
        .flags = (uint16_t)resource->flags,
        .rights = file ? preview1_rights(file) : pipe_rights(resource),
        .inherited_rights = file ? preview1_inherited_rights(file) : 0,
    };
    return preview1_store(call, result, &status, sizeof status);
}

/* Files are in memory, so the flags that ask for synchronous writes are only remembered. */
int32_t preview1_fd_fdstat_set_flags(struct tenure_call *call, uint32_t fd, uint32_t flags)
{
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, WASI_RIGHT_SET_FLAGS, WASI_SUCCESS, &file);
    if (error)
        return error;
    if (flags & ~(uint32_t)(file ? WASI_ALL_FLAGS : WASI_FLAG_APPEND | WASI_FLAG_NONBLOCK))
        return WASI_ENOTSUP;
    descriptor(call, fd)->flags = flags;
    if (file)
        file->appends = flags & WASI_FLAG_APPEND;
    return WASI_SUCCESS;
}

int32_t preview1_fd_fdstat_set_rights(struct tenure_call *call, uint32_t fd, uint64_t rights, uint64_t inherited)
{
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, 0, WASI_ENOTSUP, &file);
    if (error)
        return error;
    if ((rights & ~preview1_rights(file)) || (inherited & ~preview1_inherited_rights(file)))
        return WASI_ENOTCAPABLE;
    file->denied = ~rights;
    file->denied_below = ~inherited;
    return WASI_SUCCESS;
}

/* ---- Metadata */

int32_t preview1_fd_filestat_get(struct tenure_call *call, uint32_t fd, uint32_t result)
{
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, WASI_RIGHT_FILESTAT_GET, WASI_SUCCESS, &file);
    if (error)
        return error;
    if (file)
        return preview1_store_filestat(call, file->node, result);
    struct wasi_filestat status = {.inode = fd + 1, .filetype = pipe_type(call, descriptor(call, fd)), .links = 1};
    return preview1_store(call, result, &status, sizeof status);
}

int32_t preview1_fd_filestat_set_size(struct tenure_call *call, uint32_t fd, uint64_t size)
{
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, WASI_RIGHT_SET_SIZE, WASI_EINVAL, &file);
    return error ? error : preview1_error(fs_resize(file->fs, file->node, size));
}

int32_t preview1_fd_filestat_set_times(struct tenure_call *call, uint32_t fd, uint64_t accessed, uint64_t modified,
                                       uint32_t flags)
{
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, WASI_RIGHT_SET_TIMES, WASI_ENOTSUP, &file);
    return error ? error : preview1_set_times(file->fs, file->node, accessed, modified, flags);
}

/* It only makes the file long enough. Memory is charged as it is written. */
int32_t preview1_fd_allocate(struct tenure_call *call, uint32_t fd, uint64_t offset, uint64_t size)
{
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, WASI_RIGHT_ALLOCATE, WASI_ESPIPE, &file);
    if (error)
        return error;
    if (offset > INT64_MAX || size > INT64_MAX)
        return WASI_EINVAL;
    return offset + size > fs_node_size(file->node) ? preview1_error(fs_resize(file->fs, file->node, offset + size))
                                                    : WASI_SUCCESS;
}

int32_t preview1_fd_advise(struct tenure_call *call, uint32_t fd, uint64_t offset, uint64_t size, uint32_t advice)
{
    (void)offset, (void)size;
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, WASI_RIGHT_ADVISE, WASI_ESPIPE, &file);
    return !error && advice > WASI_LAST_ADVICE ? WASI_EINVAL : error;
}

int32_t preview1_fd_sync(struct tenure_call *call, uint32_t fd)
{
    struct wasi_file *file;
    return preview1_find_file(call, fd, WASI_RIGHT_SYNC, WASI_EINVAL, &file);
}

int32_t preview1_fd_datasync(struct tenure_call *call, uint32_t fd)
{
    struct wasi_file *file;
    return preview1_find_file(call, fd, WASI_RIGHT_DATASYNC, WASI_EINVAL, &file);
}

/* ---- The position */

int32_t preview1_fd_seek(struct tenure_call *call, uint32_t fd, int64_t offset, uint32_t whence, uint32_t result)
{
    struct wasi_file *file;
    bool only_tells = offset == 0 && whence == WASI_FROM_POSITION;
    int32_t error = preview1_find_file(call, fd, only_tells ? WASI_RIGHT_TELL : WASI_RIGHT_SEEK, WASI_ESPIPE, &file);
    if (error)
        return error;
    uint64_t origin = whence == WASI_FROM_POSITION ? file->position : whence ? fs_node_size(file->node) : 0;
    uint64_t position = origin + (uint64_t)offset; /* Past INT64_MAX if it is negative or has overflowed. */
    if (whence > WASI_FROM_END || position > INT64_MAX)
        return WASI_EINVAL;
    error = preview1_store(call, result, &position, sizeof position);
    if (!error)
        file->position = position;
    return error;
}

int32_t preview1_fd_tell(struct tenure_call *call, uint32_t fd, uint32_t result)
{
    return preview1_fd_seek(call, fd, 0, WASI_FROM_POSITION, result);
}

/* ---- Directories */

/* EBADF is how a guest learns that there are no more. */
static int32_t find_preopen(struct tenure_call *call, uint32_t fd, struct bytes *name)
{
    const struct wasi_file *file = wasi_file_get(wasi_of(call), fd);
    if (!file || !file->is_preopen)
        return WASI_EBADF;
    *name = file->node->base->name;
    return WASI_SUCCESS;
}

int32_t preview1_fd_prestat_get(struct tenure_call *call, uint32_t fd, uint32_t result)
{
    struct bytes name;
    int32_t error = find_preopen(call, fd, &name);
    if (error)
        return error;
    struct wasi_prestat status = {.name_size = (uint32_t)name.size};
    return preview1_store(call, result, &status, sizeof status);
}

int32_t preview1_fd_prestat_dir_name(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size)
{
    struct bytes name;
    int32_t error = find_preopen(call, fd, &name);
    if (error)
        return error;
    return size < name.size ? WASI_ENAMETOOLONG : preview1_store(call, address, name.data, name.size);
}

/* Cookies 0 and 1 are "." and "..", and the others are cursors of fs_list. */
static bool next_listing(const struct wasi_file *file, uint64_t *cookie, struct fs_listing *listing)
{
    const struct fs_node *directory = file->node, *parent = directory->directory.parent;
    if (*cookie < 2) {
        uint64_t inode = (*cookie && parent ? parent : directory)->inode;
        *listing = (struct fs_listing){{(const uint8_t *)"..", ++*cookie}, inode, FILE_DIRECTORY};
        return true;
    }
    uint64_t cursor = *cookie - 2;
    bool is_found = fs_list(file->fs, directory, &cursor, listing);
    *cookie = cursor + 2;
    return is_found;
}

static uint32_t copy_what_fits(uint8_t *to, uint32_t room, const void *from, size_t size)
{
    size = MIN(size, room);
    memcpy(to, from, size);
    return (uint32_t)size;
}

/* The last entry may be cut off. A buffer that is not full means that there are no more. */
int32_t preview1_fd_readdir(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size, uint64_t cookie,
                            uint32_t result)
{
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, WASI_RIGHT_READDIR, WASI_ENOTDIR, &file);
    uint8_t *to = preview1_memory(call, address, size);
    if (error || !to)
        return error ? error : WASI_EFAULT;
    uint32_t used = 0;
    for (struct fs_listing listing; used < size && next_listing(file, &cookie, &listing);) {
        struct wasi_dirent entry = {cookie, listing.inode, (uint32_t)listing.name.size,
                                    preview1_filetype(listing.kind)};
        used += copy_what_fits(to + used, size - used, &entry, sizeof entry);
        used += copy_what_fits(to + used, size - used, listing.name.data, listing.name.size);
    }
    return preview1_store(call, result, &used, sizeof used);
}
