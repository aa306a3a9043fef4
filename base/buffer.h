/* Growable bytes. Running out of memory sets `failed` and makes later appends do nothing, so one check at the
 * end is enough. A zeroed buffer is empty and has no limit. */
#pragma once

#include "base/budget.h"

#include <stdarg.h>

struct buffer {
    struct budget *budget;
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

/* Room for `extra` bytes past the end, or NULL. The caller adds what it writes to `size`. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_append_byte(struct buffer *buffer, uint8_t byte);
/* Leaves a NUL after the text, which `size` does not count. */
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_printf_list(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
void buffer_drop_front(struct buffer *buffer, size_t size);
/* Gives back the room past the end, if it can. The data may move. */
void buffer_trim(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->size};
}
