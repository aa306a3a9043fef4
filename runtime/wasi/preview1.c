/* The table of preview 1's functions, and those for arguments, environment, clocks, randomness and exit. */
#include "runtime/wasi/preview1.h"

#include "runtime/exec/thread.h"
#include "runtime/wasi/preview1_abi.h"
#include "runtime/wasi/preview1_functions.h"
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
    uint8_t *table = preview1_memory(call, pointers, (uint64_t)strings.count * sizeof(uint32_t));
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
    uint8_t *to = preview1_memory(call, address, size);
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

/* A guest has no sockets, and this stands for every function on them. It ignores the parameters after the descriptor,
 * as both targets' calling conventions allow. */
static int32_t not_a_socket(struct tenure_call *call, uint32_t fd)
{
    return resource_table_get(&wasi_of(call)->resources, fd) ? WASI_ENOTSOCK : WASI_EBADF;
}

/* A module that is built for threads imports this, whether or not it starts any. */
static int32_t thread_spawn(struct tenure_call *call)
{
    (void)call;
    return -WASI_EAGAIN;
}

static int32_t proc_raise(struct tenure_call *call)
{
    (void)call;
    return WASI_ENOSYS;
}

#define WASI(name, ...) HOST_FUNCTION("wasi_snapshot_preview1", #name, __VA_ARGS__)

static const struct host_function functions[] = {
    WASI(args_get, "ii:i", args_get, 0),
    WASI(args_sizes_get, "ii:i", args_sizes_get, HOST_LEAF),
    WASI(clock_res_get, "ii:i", clock_res_get, HOST_LEAF),
    WASI(clock_time_get, "iIi:i", clock_time_get, HOST_LEAF),
    WASI(environ_get, "ii:i", environ_get, 0),
    WASI(environ_sizes_get, "ii:i", environ_sizes_get, HOST_LEAF),
    WASI(fd_advise, "iIIi:i", preview1_fd_advise, HOST_LEAF),
    WASI(fd_allocate, "iII:i", preview1_fd_allocate, 0),
    WASI(fd_close, "i:i", preview1_fd_close, 0),
    WASI(fd_datasync, "i:i", preview1_fd_datasync, HOST_LEAF),
    WASI(fd_fdstat_get, "ii:i", preview1_fd_fdstat_get, HOST_LEAF),
    WASI(fd_fdstat_set_flags, "ii:i", preview1_fd_fdstat_set_flags, HOST_LEAF),
    WASI(fd_fdstat_set_rights, "iII:i", preview1_fd_fdstat_set_rights, HOST_LEAF),
    WASI(fd_filestat_get, "ii:i", preview1_fd_filestat_get, HOST_LEAF),
    WASI(fd_filestat_set_size, "iI:i", preview1_fd_filestat_set_size, 0),
    WASI(fd_filestat_set_times, "iIIi:i", preview1_fd_filestat_set_times, HOST_LEAF),
    WASI(fd_pread, "iiiIi:i", preview1_fd_pread, 0),
    WASI(fd_prestat_dir_name, "iii:i", preview1_fd_prestat_dir_name, HOST_LEAF),
    WASI(fd_prestat_get, "ii:i", preview1_fd_prestat_get, HOST_LEAF),
    WASI(fd_pwrite, "iiiIi:i", preview1_fd_pwrite, 0),
    WASI(fd_read, "iiii:i", preview1_fd_read, 0),
    WASI(fd_readdir, "iiiIi:i", preview1_fd_readdir, 0),
    WASI(fd_renumber, "ii:i", preview1_fd_renumber, 0),
    WASI(fd_seek, "iIii:i", preview1_fd_seek, HOST_LEAF),
    WASI(fd_sync, "i:i", preview1_fd_sync, HOST_LEAF),
    WASI(fd_tell, "ii:i", preview1_fd_tell, HOST_LEAF),
    WASI(fd_write, "iiii:i", preview1_fd_write, 0),
    WASI(path_create_directory, "iii:i", preview1_path_create_directory, 0),
    WASI(path_filestat_get, "iiiii:i", preview1_path_filestat_get, 0),
    WASI(path_filestat_set_times, "iiiiIIi:i", preview1_path_filestat_set_times, 0),
    WASI(path_link, "iiiiiii:i", preview1_path_link, 0),
    WASI(path_open, "iiiiiIIii:i", preview1_path_open, 0),
    WASI(path_readlink, "iiiiii:i", preview1_path_readlink, 0),
    WASI(path_remove_directory, "iii:i", preview1_path_remove_directory, 0),
    WASI(path_rename, "iiiiii:i", preview1_path_rename, 0),
    WASI(path_symlink, "iiiii:i", preview1_path_symlink, 0),
    WASI(path_unlink_file, "iii:i", preview1_path_unlink_file, 0),
    WASI(poll_oneoff, "iiii:i", preview1_poll_oneoff, 0),
    WASI(proc_exit, "i:", proc_exit, 0),
    WASI(proc_raise, "i:i", proc_raise, HOST_LEAF),
    WASI(random_get, "ii:i", random_get, 0),
    WASI(sched_yield, ":i", yield, 0),
    WASI(sock_accept, "iii:i", not_a_socket, HOST_LEAF),
    WASI(sock_recv, "iiiiii:i", not_a_socket, HOST_LEAF),
    WASI(sock_send, "iiiii:i", not_a_socket, HOST_LEAF),
    WASI(sock_shutdown, "ii:i", not_a_socket, HOST_LEAF),
    HOST_FUNCTION("wasi", "thread-spawn", "i:i", thread_spawn, HOST_LEAF),
};

const struct host_library preview1_library = {functions, COUNT_OF(functions)};
