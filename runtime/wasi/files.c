#include "runtime/wasi/files.h"

#include "runtime/exec/thread.h"
#include "runtime/wasi/fs/save.h"

/* Enough to compile the code that deals with a full disk. */
#define HEADROOM (2 * MIB)

/* ---- Open files */

static struct wasi_stream_status check_input(struct wasi_stream *stream)
{
    const struct wasi_file *file = CONTAINER_OF(stream, struct wasi_file, input);
    uint64_t size = file->node->contents.size;
    return (struct wasi_stream_status){size - MIN(size, file->position), WASI_STREAM_ENDED};
}

static size_t read_file(struct wasi_stream *stream, uint8_t *to, size_t size)
{
    struct wasi_file *file = CONTAINER_OF(stream, struct wasi_file, input);
    size = fs_contents_read(&file->node->contents, file->position, to, size);
    file->position += size;
    return size;
}

static struct wasi_stream_status check_output(struct wasi_stream *stream)
{
    const struct wasi_file *file = CONTAINER_OF(stream, struct wasi_file, output);
    return file->write_error ? (struct wasi_stream_status){0, WASI_STREAM_BROKEN, {.file = file->write_error}}
                             : (struct wasi_stream_status){MIB, WASI_STREAM_OPEN};
}

static size_t write_file(struct wasi_stream *stream, struct bytes bytes)
{
    struct wasi_file *file = CONTAINER_OF(stream, struct wasi_file, output);
    size_t written;
    if (file->appends)
        file->position = file->node->contents.size;
    file->write_error = fs_write(file->fs, file->node, file->position, bytes, &written);
    file->position += written;
    return written;
}

static struct wasi_stream *input_of(void *object, struct wasi_call *call)
{
    (void)call;
    struct wasi_file *file = object;
    return file->node->kind == FILE_REGULAR ? &file->input : NULL;
}

static struct wasi_stream *output_of(void *object, struct wasi_call *call)
{
    (void)call;
    struct wasi_file *file = object;
    return file->node->kind == FILE_REGULAR ? &file->output : NULL;
}

static void close_file(void *object)
{
    struct wasi_file *file = object;
    fs_node_release(file->fs, file->node);
    budget_free(file);
}

const struct resource_type wasi_file_type = {input_of, output_of, close_file};

static struct wasi_file *new_file(struct filesystem *fs, struct fs_node *node)
{
    static const struct wasi_stream_hooks input_hooks = {.check = check_input, .read = read_file};
    static const struct wasi_stream_hooks output_hooks = {.check = check_output, .write = write_file};
    struct wasi_file *file = fs_allocate(&fs->allocator, sizeof *file);
    if (file) {
        *file = (struct wasi_file){{&input_hooks}, {&output_hooks}, fs, node};
        fs_node_retain(node);
    }
    return file;
}

uint32_t wasi_file_open(struct wasi *wasi, struct fs_node *node)
{
    struct wasi_file *file = new_file(wasi->files, node);
    return file ? resource_table_add(&wasi->resources, &wasi_file_type, file) : NO_HANDLE;
}

struct wasi_file *wasi_file_get(const struct wasi *wasi, uint32_t handle)
{
    const struct resource *resource = resource_table_get(&wasi->resources, handle);
    return resource && resource->type == &wasi_file_type ? resource->object : NULL;
}

/* ---- Saved state */

/* Later releases must go on reading this. */
struct saved_file {
    uint64_t inode, position, denied, denied_below;
    uint32_t appends, is_preopen;
};

void wasi_file_save(const struct wasi_file *file, struct buffer *out)
{
    struct saved_file saved = {file->node->inode,  file->position, file->denied,
                               file->denied_below, file->appends,  file->is_preopen};
    buffer_append(out, &saved, sizeof saved);
}

static struct wasi_file *fail_damaged(struct fault *fault)
{
    fault_set(fault, FAULT_MALFORMED, "a saved handle to a file is damaged");
    return NULL;
}

struct wasi_file *wasi_file_restore(struct filesystem *fs, struct bytes *saved, struct fault *fault)
{
    struct saved_file fields;
    if (!fs || saved->size < sizeof fields)
        return fail_damaged(fault);
    memcpy(&fields, saved->data, sizeof fields);
    *saved = (struct bytes){saved->data + sizeof fields, saved->size - sizeof fields};
    struct fs_node *node = fs_restore_find(fs, fields.inode, fault);
    if (!node)
        return NULL;
    if (node->kind == FILE_SYMLINK || fields.position > INT64_MAX || (fields.is_preopen && !node->base))
        return fail_damaged(fault);
    struct wasi_file *file = new_file(fs, node);
    if (!file) {
        fault_out_of_memory(fault);
        return NULL;
    }
    file->position = fields.position;
    file->denied = fields.denied;
    file->denied_below = fields.denied_below;
    file->appends = fields.appends;
    file->is_preopen = fields.is_preopen;
    return file;
}

/* ---- The file system */

static bool collect_garbage(void *context, size_t size)
{
    struct thread *thread = context;
    vm_unblock(thread);
    bool has_room = vm_make_room(thread, MEMORY_FILES, size);
    vm_block(thread);
    return has_room;
}

struct filesystem *wasi_files(const struct wasi *wasi, struct thread *thread)
{
    if (wasi->files)
        wasi->files->allocator.context = thread;
    return wasi->files;
}

static bool create_filesystem(struct wasi *wasi, struct thread *thread)
{
    struct budget *account = vm_account(thread->vm, MEMORY_FILES);
    if (vm_make_room(thread, MEMORY_FILES, sizeof *wasi->files))
        wasi->files = budget_alloc(account, sizeof *wasi->files);
    if (!wasi->files)
        return false;
    fs_init(wasi->files, account);
    wasi->files->allocator.headroom = MIN(HEADROOM, vm_budget(thread->vm)->limit / 16);
    wasi->files->allocator.make_room = collect_garbage;
    wasi->resources.budget = &wasi->files->allocator.account;
    wasi->state.account = &wasi->files->allocator.account;
    return true;
}

static bool mount_and_open(struct wasi *wasi, struct filesystem *fs, const struct image *image)
{
    uint32_t first = fs->mount_count;
    if (fs_mount(fs, image) != FS_OK)
        return false;
    for (uint32_t i = first; i < fs->mount_count; i++) {
        struct wasi_file *file = wasi_file_get(wasi, wasi_file_open(wasi, fs->mounts[i]));
        if (!file)
            return false;
        file->is_preopen = true;
    }
    return true;
}

bool wasi_mount(struct wasi *wasi, struct thread *thread, const struct image *image)
{
    if (!wasi->files && !create_filesystem(wasi, thread))
        return false;
    vm_block(thread);
    bool is_mounted = mount_and_open(wasi, wasi_files(wasi, thread), image);
    vm_unblock(thread);
    return is_mounted;
}

void wasi_unmount(struct wasi *wasi)
{
    if (!wasi->files)
        return;
    fs_free(wasi->files);
    budget_free(wasi->files);
    wasi->files = NULL;
}
