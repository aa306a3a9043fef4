/* Reading a whole file, up to a limit. */
#include "config/file.h"

#include "config/quantity.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_SIZE = 64 * KIB };

/* Returns 0, or an errno. */
static int read_all(int fd, size_t limit, struct buffer *out)
{
    for (size_t start = out->size; out->size - start <= limit;) {
        uint8_t *room = buffer_reserve(out, READ_SIZE);
        if (!room)
            return ENOMEM;
        ssize_t size = read(fd, room, READ_SIZE);
        if (size == 0)
            return *room = 0;
        if (size < 0 && errno != EINTR)
            return errno;
        out->size += MAX(size, 0);
    }
    return EFBIG;
}

bool file_read(const char *path, size_t limit, struct buffer *out, struct fault *fault)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int error = fd < 0 ? errno : read_all(fd, limit, out);
    if (fd >= 0)
        close(fd);
    if (error == EFBIG)
        return fault_set(fault, FAULT_LIMIT, "%s is larger than %s", path, quantity_format(QUANTITY_SIZE, limit).text);
    if (!error)
        return true;
    return fault_set(fault, error == ENOENT ? FAULT_NOT_FOUND : FAULT_ARGUMENT, "cannot read %s: %s", path,
                     strerror(error));
}
