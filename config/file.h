/* Reading a whole file, up to a limit. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

/* Appends the file to `out` and leaves a NUL after it, which `size` does not count. Faults name the path. */
MUST_CHECK bool file_read(const char *path, size_t limit, struct buffer *out, struct fault *fault);
