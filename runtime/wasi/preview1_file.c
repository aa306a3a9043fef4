#include "runtime/wasi/preview1_file.h"

/* The standard streams are on device 0. */
enum { FILE_DEVICE = 1 };

int32_t preview1_error(enum fs_error error)
{
    static const uint8_t numbers[FS_ERROR_COUNT] = {
        [FS_OK] = WASI_SUCCESS,
        [FS_BUSY] = WASI_EBUSY,
        [FS_EXISTS] = WASI_EEXIST,
        [FS_ILLEGAL_BYTES] = WASI_EILSEQ,
        [FS_INVALID] = WASI_EINVAL,
        [FS_IS_DIRECTORY] = WASI_EISDIR,
        [FS_LOOP] = WASI_ELOOP,
        [FS_NAME_TOO_LONG] = WASI_ENAMETOOLONG,
        [FS_NO_ENTRY] = WASI_ENOENT,
        [FS_NO_SPACE] = WASI_ENOSPC,
        [FS_NOT_DIRECTORY] = WASI_ENOTDIR,
        [FS_NOT_EMPTY] = WASI_ENOTEMPTY,
        [FS_NOT_PERMITTED] = WASI_EPERM,
        [FS_READ_ONLY] = WASI_EROFS,
        [FS_TOO_LARGE] = WASI_EFBIG,
    };
    return numbers[error];
}

static bool is_directory(const struct wasi_file *file)
{
    return file->node->kind == FILE_DIRECTORY;
}

uint64_t preview1_rights(const struct wasi_file *file)
{
    uint64_t inapplicable = is_directory(file) ? WASI_FILE_ONLY_RIGHTS : WASI_DIRECTORY_ONLY_RIGHTS;
    uint64_t rights = WASI_ALL_RIGHTS & ~inapplicable & ~file->denied;
    return rights & WASI_RIGHT_SEEK ? rights | WASI_RIGHT_TELL : rights;
}

uint64_t preview1_inherited_rights(const struct wasi_file *file)
{
    return is_directory(file) ? WASI_ALL_RIGHTS & ~file->denied_below : 0;
}

/* POSIX's error where it has one. */
static int32_t check_rights(const struct wasi_file *file, uint64_t rights)
{
    uint64_t lacking = rights & ~preview1_rights(file);
    if (!lacking)
        return WASI_SUCCESS;
    if (is_directory(file))
        return lacking & WASI_FILE_ONLY_RIGHTS ? WASI_EISDIR : WASI_ENOTCAPABLE;
    if (lacking & WASI_DIRECTORY_ONLY_RIGHTS)
        return WASI_ENOTDIR;
    return lacking & (WASI_RIGHT_READ | WASI_WRITING_RIGHTS) ? WASI_EBADF : WASI_ENOTCAPABLE;
}

int32_t preview1_find_file(struct tenure_call *call, uint32_t fd, uint64_t rights, enum wasi_errno error_for_pipe,
                           struct wasi_file **file)
{
    const struct wasi *wasi = wasi_of(call);
    *file = wasi_file_get(wasi, fd);
    if (!*file)
        return resource_table_get(&wasi->resources, fd) ? error_for_pipe : WASI_EBADF;
    wasi_files(wasi, host_thread(call));
    return check_rights(*file, rights);
}

uint8_t preview1_filetype(enum file_kind kind)
{
    return kind == FILE_REGULAR ? WASI_REGULAR_FILE : kind == FILE_DIRECTORY ? WASI_DIRECTORY : WASI_SYMLINK;
}

int32_t preview1_store_filestat(struct tenure_call *call, const struct fs_node *node, uint32_t result)
{
    struct wasi_filestat status = {
        .device = FILE_DEVICE,
        .inode = node->inode,
        .filetype = preview1_filetype(node->kind),
        .links = node->link_count,
        .size = fs_node_size(node),
        .accessed = node->accessed,
        .modified = node->modified,
        .changed = node->changed,
    };
    return preview1_store(call, result, &status, sizeof status);
}

static bool decode_time(uint64_t time, uint32_t flags, struct fs_new_time *result)
{
    *result = (struct fs_new_time){flags == WASI_TIME_SET ? FS_TIME_SET : flags ? FS_TIME_NOW : FS_TIME_KEEP, time};
    return flags <= WASI_TIME_NOW;
}

int32_t preview1_set_times(struct filesystem *fs, struct fs_node *node, uint64_t accessed, uint64_t modified,
                           uint32_t flags)
{
    struct fs_new_time new_accessed, new_modified;
    if (!decode_time(accessed, flags & 3, &new_accessed) || !decode_time(modified, flags >> 2, &new_modified))
        return WASI_EINVAL;
    return preview1_error(fs_set_times(fs, node, new_accessed, new_modified));
}
