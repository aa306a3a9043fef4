/* The table of WASI's functions, and those for arguments, environment, clocks, randomness and exit. */
#include "base/clock.h"
#include "runtime/exec/thread.h"
#include "runtime/native/host.h"
#include "runtime/native/wasi_abi.h"

#include <sched.h>
#include <sys/random.h>

/* Between two of these a call can be stopped. */
#define RANDOM_STEP (64 * KIB)

struct wasi *wasi_of(struct tenure_call *call)
{
    /* Nothing writes to a context whose pipes are closed. */
    static struct wasi detached = {.closed = {true, true, true}};
    struct wasi *wasi = host_thread(call)->host_context;
    return wasi ? wasi : &detached;
}

int32_t wasi_store(struct tenure_call *call, uint32_t address, const void *value, size_t size)
{
    uint8_t *to = host_memory(call, address, size);
    if (!to)
        return WASI_EFAULT;
    memcpy(to, value, size);
    return WASI_SUCCESS;
}

static int32_t store_sizes(struct tenure_call *call, struct wasi_strings strings, uint32_t count, uint32_t size)
{
    uint32_t text_size = (uint32_t)strings.text.size;
    int32_t error = wasi_store(call, count, &strings.count, sizeof strings.count);
    return error ? error : wasi_store(call, size, &text_size, sizeof text_size);
}

static int32_t store_strings(struct tenure_call *call, struct wasi_strings strings, uint32_t pointers, uint32_t text)
{
    if (strings.count == 0)
        return WASI_SUCCESS;
    uint8_t *table = host_memory(call, pointers, (uint64_t)strings.count * sizeof(uint32_t));
    if (!table || wasi_store(call, text, strings.text.data, strings.text.size))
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

int64_t wasi_clock_read(const struct wasi *wasi, enum wasi_clock clock)
{
    switch (clock) {
    case WASI_REALTIME: return clock_read(CLOCK_REALTIME);
    case WASI_MONOTONIC: return clock_now();
    default: return clock_thread_cpu() - (wasi->cpu_origin ? *wasi->cpu_origin : 0);
    }
}

static int32_t clock_time_get(struct tenure_call *call, uint32_t clock, uint64_t precision, uint32_t result)
{
    (void)precision;
    if (clock >= WASI_CLOCK_COUNT)
        return WASI_EINVAL;
    int64_t time = wasi_clock_read(wasi_of(call), clock);
    return wasi_store(call, result, &time, sizeof time);
}

static int32_t clock_res_get(struct tenure_call *call, uint32_t clock, uint32_t result)
{
    uint64_t resolution = 1;
    return clock < WASI_CLOCK_COUNT ? wasi_store(call, result, &resolution, sizeof resolution) : WASI_EINVAL;
}

static int32_t random_get(struct tenure_call *call, uint32_t address, uint32_t size)
{
    uint8_t *to = host_memory(call, address, size);
    if (!to)
        return WASI_EFAULT;
    for (size_t done = 0; done < size;) {
        if (vm_interruption(host_thread(call)) != FAULT_NONE)
            return WASI_EINTR;
        ssize_t filled = getrandom(to + done, MIN(size - done, RANDOM_STEP), 0);
        if (filled < 0)
            return WASI_EIO;
        done += (size_t)filled;
    }
    return WASI_SUCCESS;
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

/* A guest has no files, directories or sockets. Each of these stands for all the functions that fail alike, and ignores
 * the parameters that it does not name, as both targets' calling conventions allow. */

static int32_t refuse(struct tenure_call *call, uint32_t fd, enum wasi_errno for_a_pipe)
{
    return wasi_is_open(wasi_of(call), fd) ? for_a_pipe : WASI_EBADF;
}

static int32_t no_seeking(struct tenure_call *call, uint32_t fd)
{
    return refuse(call, fd, WASI_ESPIPE);
}

static int32_t no_file(struct tenure_call *call, uint32_t fd)
{
    return refuse(call, fd, WASI_EINVAL);
}

static int32_t no_directory(struct tenure_call *call, uint32_t fd)
{
    return refuse(call, fd, WASI_ENOTDIR);
}

static int32_t no_symlink(struct tenure_call *call, uint32_t target, uint32_t target_size, uint32_t fd)
{
    (void)target, (void)target_size;
    return no_directory(call, fd);
}

static int32_t no_socket(struct tenure_call *call, uint32_t fd)
{
    return refuse(call, fd, WASI_ENOTSOCK);
}

static int32_t no_support(struct tenure_call *call, uint32_t fd)
{
    return refuse(call, fd, WASI_ENOTSUP);
}

/* This error is how a guest learns that the list of preopened directories has ended. */
static int32_t no_preopen(struct tenure_call *call, uint32_t fd)
{
    return refuse(call, fd, WASI_EBADF);
}

static int32_t no_signals(struct tenure_call *call)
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
    WASI(fd_advise, "iIIi:i", no_seeking, HOST_LEAF),
    WASI(fd_allocate, "iII:i", no_seeking, HOST_LEAF),
    WASI(fd_close, "i:i", wasi_fd_close, HOST_LEAF),
    WASI(fd_datasync, "i:i", no_file, HOST_LEAF),
    WASI(fd_fdstat_get, "ii:i", wasi_fd_fdstat_get, HOST_LEAF),
    WASI(fd_fdstat_set_flags, "ii:i", wasi_fd_fdstat_set_flags, HOST_LEAF),
    WASI(fd_fdstat_set_rights, "iII:i", no_support, HOST_LEAF),
    WASI(fd_filestat_get, "ii:i", wasi_fd_filestat_get, HOST_LEAF),
    WASI(fd_filestat_set_size, "iI:i", no_file, HOST_LEAF),
    WASI(fd_filestat_set_times, "iIIi:i", no_support, HOST_LEAF),
    WASI(fd_pread, "iiiIi:i", no_seeking, HOST_LEAF),
    WASI(fd_prestat_dir_name, "iii:i", no_preopen, HOST_LEAF),
    WASI(fd_prestat_get, "ii:i", no_preopen, HOST_LEAF),
    WASI(fd_pwrite, "iiiIi:i", no_seeking, HOST_LEAF),
    WASI(fd_read, "iiii:i", wasi_fd_read, 0),
    WASI(fd_readdir, "iiiIi:i", no_directory, HOST_LEAF),
    WASI(fd_renumber, "ii:i", no_support, HOST_LEAF),
    WASI(fd_seek, "iIii:i", no_seeking, HOST_LEAF),
    WASI(fd_sync, "i:i", no_file, HOST_LEAF),
    WASI(fd_tell, "ii:i", no_seeking, HOST_LEAF),
    WASI(fd_write, "iiii:i", wasi_fd_write, 0),
    WASI(path_create_directory, "iii:i", no_directory, HOST_LEAF),
    WASI(path_filestat_get, "iiiii:i", no_directory, HOST_LEAF),
    WASI(path_filestat_set_times, "iiiiIIi:i", no_directory, HOST_LEAF),
    WASI(path_link, "iiiiiii:i", no_directory, HOST_LEAF),
    WASI(path_open, "iiiiiIIii:i", no_directory, HOST_LEAF),
    WASI(path_readlink, "iiiiii:i", no_directory, HOST_LEAF),
    WASI(path_remove_directory, "iii:i", no_directory, HOST_LEAF),
    WASI(path_rename, "iiiiii:i", no_directory, HOST_LEAF),
    WASI(path_symlink, "iiiii:i", no_symlink, HOST_LEAF),
    WASI(path_unlink_file, "iii:i", no_directory, HOST_LEAF),
    WASI(poll_oneoff, "iiii:i", wasi_poll_oneoff, 0),
    WASI(proc_exit, "i:", proc_exit, 0),
    WASI(proc_raise, "i:i", no_signals, HOST_LEAF),
    WASI(random_get, "ii:i", random_get, 0),
    WASI(sched_yield, ":i", yield, 0),
    WASI(sock_accept, "iii:i", no_socket, HOST_LEAF),
    WASI(sock_recv, "iiiiii:i", no_socket, HOST_LEAF),
    WASI(sock_send, "iiiii:i", no_socket, HOST_LEAF),
    WASI(sock_shutdown, "ii:i", no_socket, HOST_LEAF),
};

const struct host_library wasi_library = {functions, COUNT_OF(functions)};
