/* WASI's functions on the three pipes. */
#include "runtime/native/wasi_abi.h"

/* As IOV_MAX does, this bounds the work of one call. Vectors past it make for a short read or write. */
enum { VECTOR_LIMIT = 1024 };

struct vectors {
    const uint8_t *records;
    uint32_t count;
};

static struct wasi_iovec vector_at(struct vectors vectors, uint32_t index)
{
    struct wasi_iovec vector;
    memcpy(&vector, vectors.records + index * sizeof vector, sizeof vector);
    return vector;
}

/* Checks everything before a byte moves, so that a bad address loses no data. */
static int32_t find_vectors(struct tenure_call *call, uint32_t address, uint32_t count, uint32_t result,
                            struct vectors *vectors)
{
    *vectors = (struct vectors){host_memory(call, address, (uint64_t)count * sizeof(struct wasi_iovec)),
                                MIN(count, (uint32_t)VECTOR_LIMIT)};
    if (!vectors->records || !host_memory(call, result, sizeof(uint32_t)))
        return WASI_EFAULT;
    uint64_t total = 0;
    for (uint32_t i = 0; i < vectors->count; i++) {
        struct wasi_iovec vector = vector_at(*vectors, i);
        if (vector.size && !host_memory(call, vector.address, vector.size))
            return WASI_EFAULT;
        total += vector.size;
    }
    return total <= UINT32_MAX ? WASI_SUCCESS : WASI_EINVAL;
}

static bool has_room(struct vectors vectors)
{
    for (uint32_t i = 0; i < vectors.count; i++)
        if (vector_at(vectors, i).size)
            return true;
    return false;
}

static int32_t await_input(struct wasi *wasi)
{
    for (;;) {
        struct wasi_input input = wasi->pipes->peek(wasi);
        if (input.cut && !input.available) {
            wasi->read_was_cut = true;
            return WASI_EIO;
        }
        if (input.available || input.ended)
            return WASI_SUCCESS;
        if (wasi->flags[WASI_STDIN] & WASI_FLAG_NONBLOCK)
            return WASI_EAGAIN;
        if (!wasi->pipes->wait(wasi, INT64_MAX, true))
            return WASI_EINTR;
    }
}

static uint32_t scatter_input(struct tenure_call *call, struct wasi *wasi, struct vectors vectors)
{
    uint32_t total = 0;
    for (uint32_t i = 0; i < vectors.count; i++) {
        /* Input may have overwritten the vectors since they were checked. */
        struct wasi_iovec vector = vector_at(vectors, i);
        uint8_t *to = host_memory(call, vector.address, vector.size);
        size_t size = to ? wasi->pipes->read(wasi, to, vector.size) : 0;
        total += (uint32_t)size;
        if (size < vector.size)
            break;
    }
    return total;
}

int32_t wasi_fd_read(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result)
{
    struct wasi *wasi = wasi_of(call);
    struct vectors found;
    int32_t error = wasi_can_read(wasi, fd) ? find_vectors(call, vectors, count, result, &found) : WASI_EBADF;
    if (!error && has_room(found))
        error = await_input(wasi);
    if (error)
        return error;
    uint32_t total = scatter_input(call, wasi, found);
    return wasi_store(call, result, &total, sizeof total);
}

int32_t wasi_fd_write(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result)
{
    struct wasi *wasi = wasi_of(call);
    struct vectors found;
    int32_t error = wasi_can_write(wasi, fd) ? find_vectors(call, vectors, count, result, &found) : WASI_EBADF;
    if (error)
        return error;
    uint32_t total = 0;
    for (uint32_t i = 0; i < found.count; i++) {
        struct wasi_iovec vector = vector_at(found, i);
        struct bytes bytes = {host_memory(call, vector.address, vector.size), vector.size};
        if (bytes.size && !wasi->pipes->write(wasi, (int)fd, bytes))
            return WASI_EINTR;
        total += vector.size;
    }
    return wasi_store(call, result, &total, sizeof total);
}

int32_t wasi_fd_close(struct tenure_call *call, uint32_t fd)
{
    struct wasi *wasi = wasi_of(call);
    if (!wasi_is_open(wasi, fd))
        return WASI_EBADF;
    wasi->closed[fd] = true;
    return WASI_SUCCESS;
}

/* wasi-libc takes a character device that cannot seek for a terminal, and then flushes every line. */
static uint8_t file_type(const struct wasi *wasi, uint32_t fd)
{
    return fd == WASI_STDOUT && wasi->stdout_is_terminal ? WASI_CHARACTER_DEVICE : WASI_UNKNOWN_FILE;
}

int32_t wasi_fd_fdstat_get(struct tenure_call *call, uint32_t fd, uint32_t result)
{
    const struct wasi *wasi = wasi_of(call);
    if (!wasi_is_open(wasi, fd))
        return WASI_EBADF;
    struct wasi_fdstat status = {
        .filetype = file_type(wasi, fd),
        .flags = wasi->flags[fd],
        .rights = (fd == WASI_STDIN ? WASI_RIGHT_READ : WASI_RIGHT_WRITE) | WASI_RIGHT_SET_FLAGS |
                  WASI_RIGHT_FILESTAT_GET | WASI_RIGHT_POLL,
    };
    return wasi_store(call, result, &status, sizeof status);
}

int32_t wasi_fd_fdstat_set_flags(struct tenure_call *call, uint32_t fd, uint32_t flags)
{
    struct wasi *wasi = wasi_of(call);
    if (!wasi_is_open(wasi, fd))
        return WASI_EBADF;
    if (flags & ~(uint32_t)(WASI_FLAG_APPEND | WASI_FLAG_NONBLOCK))
        return WASI_ENOTSUP;
    wasi->flags[fd] = (uint16_t)flags;
    return WASI_SUCCESS;
}

int32_t wasi_fd_filestat_get(struct tenure_call *call, uint32_t fd, uint32_t result)
{
    struct wasi_filestat status = {.inode = fd + 1, .filetype = file_type(wasi_of(call), fd), .links = 1};
    return wasi_is_open(wasi_of(call), fd) ? wasi_store(call, result, &status, sizeof status) : WASI_EBADF;
}
