/* Preview 1's reads and writes, of files and of the standard streams. */
#include "runtime/wasi/preview1_file.h"
#include "runtime/wasi/preview1_functions.h"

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
    *vectors = (struct vectors){preview1_memory(call, address, (uint64_t)count * sizeof(struct wasi_iovec)),
                                MIN(count, (uint32_t)VECTOR_LIMIT)};
    if (!vectors->records || !preview1_memory(call, result, sizeof(uint32_t)))
        return WASI_EFAULT;
    uint64_t total = 0;
    for (uint32_t i = 0; i < vectors->count; i++) {
        struct wasi_iovec vector = vector_at(*vectors, i);
        if (vector.size && !preview1_memory(call, vector.address, vector.size))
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

static int32_t await_input(struct tenure_call *call, struct wasi_stream *stream, bool blocks)
{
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
        uint8_t *to = preview1_memory(call, vector.address, vector.size);
        size_t size = to ? stream->hooks->read(stream, to, vector.size) : 0;
        total += (uint32_t)size;
        if (size < vector.size)
            break;
    }
    return total;
}

static int32_t read_stream(struct tenure_call *call, struct wasi_stream *stream, bool blocks, uint32_t vectors,
                           uint32_t count, uint32_t result)
{
    struct vectors found;
    int32_t error = stream ? find_vectors(call, vectors, count, result, &found) : WASI_EBADF;
    if (!error && has_room(found))
        error = await_input(call, stream, blocks);
    if (error)
        return error;
    uint32_t total = scatter_input(call, stream, found);
    return preview1_store(call, result, &total, sizeof total);
}

/* It waits for room whatever the flags say, since a libc that gets EAGAIN drops what it was printing. */
static int32_t write_stream(struct tenure_call *call, struct wasi_stream *stream, uint32_t vectors, uint32_t count,
                            uint32_t result)
{
    struct vectors found;
    int32_t error = stream ? find_vectors(call, vectors, count, result, &found) : WASI_EBADF;
    if (error)
        return error;
    uint32_t total = 0;
    bool is_short = false;
    for (uint32_t i = 0; i < found.count && !is_short; i++) {
        struct wasi_iovec vector = vector_at(found, i);
        struct bytes bytes = {preview1_memory(call, vector.address, vector.size), vector.size};
        size_t size = wasi_stream_write_all(wasi_call_of(call), stream, bytes);
        total += (uint32_t)size;
        is_short = size < bytes.size;
    }
    return is_short && total == 0 ? WASI_EIO : preview1_store(call, result, &total, sizeof total);
}

static int32_t write_file(struct tenure_call *call, struct wasi_file *file, uint32_t vectors, uint32_t count,
                          uint32_t result)
{
    int32_t error = write_stream(call, &file->output, vectors, count, result);
    if (error == WASI_EIO)
        error = preview1_error(file->write_error);
    file->write_error = FS_OK;
    return error;
}

int32_t preview1_fd_read(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result)
{
    const struct wasi *wasi = wasi_of(call);
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, WASI_RIGHT_READ, WASI_SUCCESS, &file);
    if (error)
        return error;
    bool blocks = !(resource_table_get(&wasi->resources, fd)->flags & WASI_FLAG_NONBLOCK);
    return read_stream(call, wasi_input(wasi, wasi_call_of(call), fd), blocks, vectors, count, result);
}

int32_t preview1_fd_write(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result)
{
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, WASI_RIGHT_WRITE, WASI_SUCCESS, &file);
    if (error)
        return error;
    return file ? write_file(call, file, vectors, count, result)
                : write_stream(call, wasi_output(wasi_of(call), wasi_call_of(call), fd), vectors, count, result);
}

/* Gives a copy of an open file, at another position. */
static int32_t view_at(struct tenure_call *call, uint32_t fd, uint64_t right, uint64_t offset, struct wasi_file *view)
{
    struct wasi_file *file;
    int32_t error = preview1_find_file(call, fd, right | WASI_RIGHT_SEEK, WASI_ESPIPE, &file);
    if (error)
        return error;
    *view = *file;
    view->position = offset;
    view->appends = false;
    return offset <= INT64_MAX ? WASI_SUCCESS : WASI_EINVAL;
}

int32_t preview1_fd_pread(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint64_t offset,
                          uint32_t result)
{
    struct wasi_file view;
    int32_t error = view_at(call, fd, WASI_RIGHT_READ, offset, &view);
    return error ? error : read_stream(call, &view.input, false, vectors, count, result);
}

int32_t preview1_fd_pwrite(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint64_t offset,
                           uint32_t result)
{
    struct wasi_file view;
    int32_t error = view_at(call, fd, WASI_RIGHT_WRITE, offset, &view);
    return error ? error : write_file(call, &view, vectors, count, result);
}
