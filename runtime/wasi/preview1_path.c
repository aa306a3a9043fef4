/* Preview 1's functions on paths. */
#include "runtime/wasi/preview1_file.h"
#include "runtime/wasi/preview1_functions.h"

static_assert((int)WASI_OPEN_CREATE == FS_CREATE && (int)WASI_OPEN_DIRECTORY == FS_DIRECTORY &&
                  (int)WASI_OPEN_EXCLUSIVE == FS_EXCLUSIVE && (int)WASI_OPEN_TRUNCATE == FS_TRUNCATE,
              "oflags pass through");

/* A path as a guest gives it. */
struct guest_path {
    uint32_t fd, address, size, lookup_flags;
};

static struct filesystem *files_of(struct tenure_call *call)
{
    return wasi_of(call)->files;
}

static int32_t find_path(struct tenure_call *call, struct guest_path given, uint64_t rights, struct fs_path *path)
{
    struct wasi_file *directory;
    int32_t error = preview1_find_file(call, given.fd, rights, WASI_ENOTDIR, &directory);
    if (error)
        return error;
    struct bytes text = {preview1_memory(call, given.address, given.size), given.size};
    *path = (struct fs_path){directory->node, text, given.lookup_flags & WASI_FOLLOW_LINK};
    return text.data ? WASI_SUCCESS : WASI_EFAULT;
}

/* ---- Opening */

/* Of the rights that are asked for, only those to read and to write count. Libraries ask for the others carelessly,
 * since most hosts ignore them, so a descriptor gets all that its directory passes on. */
static int32_t add_descriptor(struct tenure_call *call, const struct wasi_file *directory, struct fs_node *node,
                              uint64_t rights, uint32_t flags, uint32_t result)
{
    struct wasi *wasi = wasi_of(call);
    uint32_t fd = wasi_file_open(wasi, node);
    if (fd == NO_HANDLE)
        return WASI_ENOMEM;
    struct wasi_file *file = wasi_file_get(wasi, fd);
    file->denied = directory->denied_below | (rights & WASI_RIGHT_READ ? 0 : WASI_RIGHT_READ) |
                   (rights & WASI_RIGHT_WRITE ? 0 : WASI_WRITING_RIGHTS);
    file->denied_below = directory->denied_below;
    file->appends = flags & WASI_FLAG_APPEND;
    resource_table_get(&wasi->resources, fd)->flags = flags;
    return preview1_store(call, result, &fd, sizeof fd);
}

int32_t preview1_path_open(struct tenure_call *call, uint32_t fd, uint32_t lookup_flags, uint32_t address,
                           uint32_t size, uint32_t open_flags, uint64_t rights, uint64_t inherited, uint32_t flags,
                           uint32_t result)
{
    (void)inherited;
    uint64_t needed = WASI_RIGHT_OPEN | (open_flags & WASI_OPEN_CREATE ? WASI_RIGHT_CREATE_FILE : 0) |
                      (open_flags & WASI_OPEN_TRUNCATE ? WASI_RIGHT_PATH_SET_SIZE : 0);
    struct fs_path path;
    int32_t error = find_path(call, (struct guest_path){fd, address, size, lookup_flags}, needed, &path);
    if (error)
        return error;
    const struct wasi_file *directory = wasi_file_get(wasi_of(call), fd);
    if (rights & directory->denied_below & (WASI_RIGHT_READ | WASI_RIGHT_WRITE))
        return WASI_ENOTCAPABLE;
    if (open_flags >= 2 * WASI_OPEN_TRUNCATE || flags > WASI_ALL_FLAGS)
        return WASI_EINVAL;
    if (!preview1_memory(call, result, sizeof fd))
        return WASI_EFAULT;
    struct fs_node *node;
    open_flags |= rights & WASI_RIGHT_WRITE ? FS_FOR_WRITING : 0;
    error = preview1_error(fs_open(files_of(call), path, open_flags, &node));
    return error ? error : add_descriptor(call, directory, node, rights, flags, result);
}

/* ---- Metadata */

static int32_t find_node(struct tenure_call *call, struct guest_path given, uint64_t right, struct fs_node **node)
{
    struct fs_path path;
    int32_t error = find_path(call, given, right, &path);
    return error ? error : preview1_error(fs_find(files_of(call), path, node));
}

int32_t preview1_path_filestat_get(struct tenure_call *call, uint32_t fd, uint32_t lookup_flags, uint32_t address,
                                   uint32_t size, uint32_t result)
{
    struct fs_node *node;
    int32_t error =
        find_node(call, (struct guest_path){fd, address, size, lookup_flags}, WASI_RIGHT_PATH_FILESTAT_GET, &node);
    return error ? error : preview1_store_filestat(call, node, result);
}

int32_t preview1_path_filestat_set_times(struct tenure_call *call, uint32_t fd, uint32_t lookup_flags, uint32_t address,
                                         uint32_t size, uint64_t accessed, uint64_t modified, uint32_t flags)
{
    struct fs_node *node;
    int32_t error =
        find_node(call, (struct guest_path){fd, address, size, lookup_flags}, WASI_RIGHT_PATH_SET_TIMES, &node);
    return error ? error : preview1_set_times(files_of(call), node, accessed, modified, flags);
}

int32_t preview1_path_readlink(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size, uint32_t to,
                               uint32_t room, uint32_t result)
{
    struct fs_path path;
    struct bytes target;
    int32_t error = find_path(call, (struct guest_path){fd, address, size}, WASI_RIGHT_READLINK, &path);
    if (!error)
        error = preview1_error(fs_read_link(files_of(call), path, &target));
    if (error)
        return error;
    uint32_t used = (uint32_t)MIN(target.size, room);
    error = preview1_store(call, to, target.data, used);
    return error ? error : preview1_store(call, result, &used, sizeof used);
}

/* ---- Changing names */

static int32_t on_path(struct tenure_call *call, struct guest_path given, uint64_t right,
                       enum fs_error (*operation)(struct filesystem *fs, struct fs_path path))
{
    struct fs_path path;
    int32_t error = find_path(call, given, right, &path);
    return error ? error : preview1_error(operation(files_of(call), path));
}

int32_t preview1_path_create_directory(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size)
{
    return on_path(call, (struct guest_path){fd, address, size}, WASI_RIGHT_CREATE_DIRECTORY, fs_make_directory);
}

int32_t preview1_path_remove_directory(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size)
{
    return on_path(call, (struct guest_path){fd, address, size}, WASI_RIGHT_REMOVE_DIRECTORY, fs_remove_directory);
}

int32_t preview1_path_unlink_file(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size)
{
    return on_path(call, (struct guest_path){fd, address, size}, WASI_RIGHT_UNLINK, fs_unlink);
}

int32_t preview1_path_symlink(struct tenure_call *call, uint32_t target_address, uint32_t target_size, uint32_t fd,
                              uint32_t address, uint32_t size)
{
    struct fs_path path;
    struct bytes target = {preview1_memory(call, target_address, target_size), target_size};
    int32_t error = find_path(call, (struct guest_path){fd, address, size}, WASI_RIGHT_SYMLINK, &path);
    if (error)
        return error;
    return target.data ? preview1_error(fs_make_symlink(files_of(call), target, path)) : WASI_EFAULT;
}

int32_t preview1_path_link(struct tenure_call *call, uint32_t from_fd, uint32_t lookup_flags, uint32_t from_address,
                           uint32_t from_size, uint32_t to_fd, uint32_t to_address, uint32_t to_size)
{
    struct fs_path from, to;
    int32_t error = find_path(call, (struct guest_path){from_fd, from_address, from_size, lookup_flags},
                              WASI_RIGHT_LINK_SOURCE, &from);
    if (!error)
        error = find_path(call, (struct guest_path){to_fd, to_address, to_size}, WASI_RIGHT_LINK_TARGET, &to);
    return error ? error : preview1_error(fs_link(files_of(call), from, to));
}

int32_t preview1_path_rename(struct tenure_call *call, uint32_t from_fd, uint32_t from_address, uint32_t from_size,
                             uint32_t to_fd, uint32_t to_address, uint32_t to_size)
{
    struct fs_path from, to;
    int32_t error =
        find_path(call, (struct guest_path){from_fd, from_address, from_size}, WASI_RIGHT_RENAME_SOURCE, &from);
    if (!error)
        error = find_path(call, (struct guest_path){to_fd, to_address, to_size}, WASI_RIGHT_RENAME_TARGET, &to);
    return error ? error : preview1_error(fs_rename(files_of(call), from, to));
}
