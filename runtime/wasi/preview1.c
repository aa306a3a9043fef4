/* The table of preview 1's functions, and those for arguments, environment, clocks, randomness and exit. */
#include "runtime/wasi/preview1.h"

#include "runtime/exec/thread.h"
#include "runtime/wasi/preview1_abi.h"
#include "runtime/wasi/random.h"

#include <sched.h>

static int32_t store_sizes(struct tenure_call *call, struct wasi_strings strings, uint32_t count, uint32_t size)
{
    uint32_t text_size = (uint32_t)strings.text.size;
    int32_t error = preview1_store(call, count, &strings.count, sizeof strings.count);
    return error ? error : preview1_store(call, size, &text_size, sizeof text_size);
}

static int32_t store_strings(struct tenure_call *call, struct wasi_strings strings, uint32_t pointers, uint32_t text)
{
    if (strings.count == 0)
        return WASI_SUCCESS;
    uint8_t *table = host_memory(call, pointers, (uint64_t)strings.count * sizeof(uint32_t));
    if (!table || preview1_store(call, text, strings.text.data, strings.text.size))
        return WASI_EFAULT;
    for (size_t i = 0, offset = 0; i < strings.count; i++) {
        uint32_t address = text + (uint32_t)offset;
        memcpy(table + i * sizeof address, &address, sizeof address);
        offset += strlen((const char *)strings.text.data + offset) + 1;
    }
    return WASI_SUCCESS;
}

static int32_t args_sizes_get(struct tenure_call *call, uint32_t count, uint32_t size)
{
    return store_sizes(call, wasi_of(call)->arguments, count, size);
}

static int32_t args_get(struct tenure_call *call, uint32_t pointers, uint32_t text)
{
    return store_strings(call, wasi_of(call)->arguments, pointers, text);
}

static int32_t environ_sizes_get(struct tenure_call *call, uint32_t count, uint32_t size)
{
    return store_sizes(call, wasi_of(call)->environment, count, size);
}

static int32_t environ_get(struct tenure_call *call, uint32_t pointers, uint32_t text)
{
    return store_strings(call, wasi_of(call)->environment, pointers, text);
}

static int32_t clock_time_get(struct tenure_call *call, uint32_t clock, uint64_t precision, uint32_t result)
{
    (void)precision;
    if (clock >= WASI_CLOCK_COUNT)
        return WASI_EINVAL;
    uint64_t time = wasi_clock_read(wasi_call_of(call), preview1_clock(clock));
    return preview1_store(call, result, &time, sizeof time);
}

static int32_t clock_res_get(struct tenure_call *call, uint32_t clock, uint32_t result)
{
    uint64_t resolution = WASI_CLOCK_RESOLUTION;
    return clock < WASI_CLOCK_COUNT ? preview1_store(call, result, &resolution, sizeof resolution) : WASI_EINVAL;
}

static int32_t random_get(struct tenure_call *call, uint32_t address, uint32_t size)
{
    uint8_t *to = host_memory(call, address, size);
    if (!to)
        return WASI_EFAULT;
    return wasi_random_fill(host_thread(call), to, size) ? WASI_SUCCESS : WASI_EIO;
}

static int32_t yield(struct tenure_call *call)
{
    (void)call;
    sched_yield();
    return WASI_SUCCESS;
}

static void proc_exit(struct tenure_call *call, int32_t code)
{
    thread_exit(host_thread(call), code);
}

/* A guest has no files, directories or sockets. This stands for every function on them, and its closure is the error
 * that a pipe gives. It ignores the parameters after the descriptor, as both targets' calling conventions allow. */
static int32_t refuse(struct tenure_call *call, uint32_t fd)
{
    const enum wasi_errno *error = host_closure(call);
    return resource_table_get(&wasi_of(call)->resources, fd) ? *error : WASI_EBADF;
}

static int32_t path_symlink(struct tenure_call *call, uint32_t target, uint32_t target_size, uint32_t fd)
{
    (void)target, (void)target_size;
    return refuse(call, fd);
}

static int32_t proc_raise(struct tenure_call *call)
{
    (void)call;
    return WASI_ENOSYS;
}

#define ROW(name, ...) HOST_FUNCTION("wasi_snapshot_preview1", #name, __VA_ARGS__)
#define WASI(name, signature, function, flags) ROW(name, signature, function, flags, NULL)
#define REFUSED(name, signature, error) ROW(name, signature, refuse, HOST_LEAF, &(const enum wasi_errno){error})

static const struct host_function functions[] = {
    WASI(args_get, "ii:i", args_get, 0),
    WASI(args_sizes_get, "ii:i", args_sizes_get, HOST_LEAF),
    WASI(clock_res_get, "ii:i", clock_res_get, HOST_LEAF),
    WASI(clock_time_get, "iIi:i", clock_time_get, HOST_LEAF),
    WASI(environ_get, "ii:i", environ_get, 0),
    WASI(environ_sizes_get, "ii:i", environ_sizes_get, HOST_LEAF),
    REFUSED(fd_advise, "iIIi:i", WASI_ESPIPE),
    REFUSED(fd_allocate, "iII:i", WASI_ESPIPE),
    WASI(fd_close, "i:i", preview1_fd_close, HOST_LEAF),
    REFUSED(fd_datasync, "i:i", WASI_EINVAL),
    WASI(fd_fdstat_get, "ii:i", preview1_fd_fdstat_get, HOST_LEAF),
    WASI(fd_fdstat_set_flags, "ii:i", preview1_fd_fdstat_set_flags, HOST_LEAF),
    REFUSED(fd_fdstat_set_rights, "iII:i", WASI_ENOTSUP),
    WASI(fd_filestat_get, "ii:i", preview1_fd_filestat_get, HOST_LEAF),
    REFUSED(fd_filestat_set_size, "iI:i", WASI_EINVAL),
    REFUSED(fd_filestat_set_times, "iIIi:i", WASI_ENOTSUP),
    REFUSED(fd_pread, "iiiIi:i", WASI_ESPIPE),
    REFUSED(fd_prestat_dir_name, "iii:i", WASI_EBADF),
    REFUSED(fd_prestat_get, "ii:i", WASI_EBADF), /* This is how a guest learns that there are no more. */
    REFUSED(fd_pwrite, "iiiIi:i", WASI_ESPIPE),
    WASI(fd_read, "iiii:i", preview1_fd_read, 0),
    REFUSED(fd_readdir, "iiiIi:i", WASI_ENOTDIR),
    REFUSED(fd_renumber, "ii:i", WASI_ENOTSUP),
    REFUSED(fd_seek, "iIii:i", WASI_ESPIPE),
    REFUSED(fd_sync, "i:i", WASI_EINVAL),
    REFUSED(fd_tell, "ii:i", WASI_ESPIPE),
    WASI(fd_write, "iiii:i", preview1_fd_write, 0),
    REFUSED(path_create_directory, "iii:i", WASI_ENOTDIR),
    REFUSED(path_filestat_get, "iiiii:i", WASI_ENOTDIR),
    REFUSED(path_filestat_set_times, "iiiiIIi:i", WASI_ENOTDIR),
    REFUSED(path_link, "iiiiiii:i", WASI_ENOTDIR),
    REFUSED(path_open, "iiiiiIIii:i", WASI_ENOTDIR),
    REFUSED(path_readlink, "iiiiii:i", WASI_ENOTDIR),
    REFUSED(path_remove_directory, "iii:i", WASI_ENOTDIR),
    REFUSED(path_rename, "iiiiii:i", WASI_ENOTDIR),
    ROW(path_symlink, "iiiii:i", path_symlink, HOST_LEAF, &(const enum wasi_errno){WASI_ENOTDIR}),
    REFUSED(path_unlink_file, "iii:i", WASI_ENOTDIR),
    WASI(poll_oneoff, "iiii:i", preview1_poll_oneoff, 0),
    WASI(proc_exit, "i:", proc_exit, 0),
    WASI(proc_raise, "i:i", proc_raise, HOST_LEAF),
    WASI(random_get, "ii:i", random_get, 0),
    WASI(sched_yield, ":i", yield, 0),
    REFUSED(sock_accept, "iii:i", WASI_ENOTSOCK),
    REFUSED(sock_recv, "iiiiii:i", WASI_ENOTSOCK),
    REFUSED(sock_send, "iiiii:i", WASI_ENOTSOCK),
    REFUSED(sock_shutdown, "ii:i", WASI_ENOTSOCK),
};

const struct host_library preview1_library = {functions, COUNT_OF(functions)};
