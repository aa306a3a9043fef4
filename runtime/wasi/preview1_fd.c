/* Preview 1's functions on descriptors. A descriptor is a handle, and its resource's flags are its fdflags. */
#include "runtime/wasi/preview1_abi.h"
#include "runtime/wasi/stream.h"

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

static struct resource *descriptor(struct tenure_call *call, uint32_t fd)
{
    return resource_table_get(&wasi_of(call)->resources, fd);
}

static int32_t await_input(struct tenure_call *call, uint32_t fd, struct wasi_stream *stream)
{
    bool blocks = !(descriptor(call, fd)->flags & WASI_FLAG_NONBLOCK);
    struct wasi_stream_status status =
        blocks ? wasi_stream_await(wasi_call_of(call), stream) : stream->hooks->check(stream);
    if (status.size || status.state == WASI_STREAM_ENDED)
        return WASI_SUCCESS;
    if (status.state == WASI_STREAM_BROKEN)
        return WASI_EIO;
    return blocks ? WASI_EINTR : WASI_EAGAIN;
}

static uint32_t scatter_input(struct tenure_call *call, struct wasi_stream *stream, struct vectors vectors)
{
    uint32_t total = 0;
    for (uint32_t i = 0; i < vectors.count; i++) {
        /* Input may have overwritten the vectors since they were checked. */
        struct wasi_iovec vector = vector_at(vectors, i);
        uint8_t *to = host_memory(call, vector.address, vector.size);
        size_t size = to ? stream->hooks->read(stream, to, vector.size) : 0;
        total += (uint32_t)size;
        if (size < vector.size)
            break;
    }
    return total;
}

int32_t preview1_fd_read(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result)
{
    struct wasi_stream *stream = wasi_input(wasi_of(call), wasi_call_of(call), fd);
    struct vectors found;
    int32_t error = stream ? find_vectors(call, vectors, count, result, &found) : WASI_EBADF;
    if (!error && has_room(found))
        error = await_input(call, fd, stream);
    if (error)
        return error;
    uint32_t total = scatter_input(call, stream, found);
    return preview1_store(call, result, &total, sizeof total);
}

/* It waits for room whatever the flags say, since a libc that gets EAGAIN drops what it was printing. */
int32_t preview1_fd_write(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result)
{
    struct wasi_call *context = wasi_call_of(call);
    struct wasi_stream *stream = wasi_output(wasi_of(call), context, fd);
    struct vectors found;
    int32_t error = stream ? find_vectors(call, vectors, count, result, &found) : WASI_EBADF;
    if (error)
        return error;
    uint32_t total = 0;
    for (uint32_t i = 0; i < found.count; i++) {
        struct wasi_iovec vector = vector_at(found, i);
        struct bytes bytes = {host_memory(call, vector.address, vector.size), vector.size};
        if (!wasi_stream_write_all(context, stream, bytes))
            return WASI_EIO;
        total += vector.size;
    }
    return preview1_store(call, result, &total, sizeof total);
}

int32_t preview1_fd_close(struct tenure_call *call, uint32_t fd)
{
    return resource_table_remove(&wasi_of(call)->resources, fd) ? WASI_SUCCESS : WASI_EBADF;
}

/* wasi-libc takes a character device that cannot seek for a terminal, and then flushes every line. */
static uint8_t file_type(struct tenure_call *call, const struct resource *resource)
{
    return wasi_is_terminal(wasi_of(call), resource) ? WASI_CHARACTER_DEVICE : WASI_UNKNOWN_FILE;
}

int32_t preview1_fd_fdstat_get(struct tenure_call *call, uint32_t fd, uint32_t result)
{
    const struct resource *resource = descriptor(call, fd);
    if (!resource)
        return WASI_EBADF;
    struct wasi_fdstat status = {
        .filetype = file_type(call, resource),
        .flags = (uint16_t)resource->flags,
        .rights = (resource->type->input ? WASI_RIGHT_READ : 0) | (resource->type->output ? WASI_RIGHT_WRITE : 0) |
                  WASI_RIGHT_SET_FLAGS | WASI_RIGHT_FILESTAT_GET | WASI_RIGHT_POLL,
    };
    return preview1_store(call, result, &status, sizeof status);
}

int32_t preview1_fd_fdstat_set_flags(struct tenure_call *call, uint32_t fd, uint32_t flags)
{
    struct resource *resource = descriptor(call, fd);
    if (!resource)
        return WASI_EBADF;
    if (flags & ~(uint32_t)(WASI_FLAG_APPEND | WASI_FLAG_NONBLOCK))
        return WASI_ENOTSUP;
    resource->flags = flags;
    return WASI_SUCCESS;
}

int32_t preview1_fd_filestat_get(struct tenure_call *call, uint32_t fd, uint32_t result)
{
    const struct resource *resource = descriptor(call, fd);
    if (!resource)
        return WASI_EBADF;
    struct wasi_filestat status = {.inode = fd + 1, .filetype = file_type(call, resource), .links = 1};
    return preview1_store(call, result, &status, sizeof status);
}
