#include "base/buffer.h"

#include <stdio.h>

enum { SMALLEST_CAPACITY = 64 };

static bool grow(struct buffer *buffer, size_t extra)
{
    if (extra > PTRDIFF_MAX - buffer->size)
        return false;
    /* It doubles, but leaves others half of what remains of the budget. */
    size_t step = MIN(MAX(buffer->capacity, (size_t)SMALLEST_CAPACITY), budget_available(buffer->budget) / 2);
    size_t capacity = MAX(buffer->size + extra, buffer->capacity + step);
    uint8_t *data = budget_realloc(buffer->budget, buffer->data, capacity);
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (!buffer->failed && (!buffer->data || extra > buffer->capacity - buffer->size))
        buffer->failed = !grow(buffer, extra);
    return buffer->failed ? NULL : buffer->data + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *room = size ? buffer_reserve(buffer, size) : NULL;
    if (room) {
        memcpy(room, data, size);
        buffer->size += size;
    }
}

void buffer_append_byte(struct buffer *buffer, uint8_t byte)
{
    buffer_append(buffer, &byte, 1);
}

void buffer_printf_list(struct buffer *buffer, const char *format, va_list arguments)
{
    char first_try[128];
    va_list copy;
    va_copy(copy, arguments);
    size_t length = (size_t)vsnprintf(first_try, sizeof first_try, format, copy);
    va_end(copy);
    char *room = (char *)buffer_reserve(buffer, length + 1);
    if (!room)
        return;
    if (length < sizeof first_try)
        memcpy(room, first_try, length + 1);
    else
        vsnprintf(room, length + 1, format, arguments);
    buffer->size += length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_printf_list(buffer, format, arguments);
    va_end(arguments);
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
    buffer->size -= size;
    if (size && buffer->size)
        memmove(buffer->data, buffer->data + size, buffer->size);
}

void buffer_trim(struct buffer *buffer)
{
    uint8_t *data = buffer->size < buffer->capacity ? budget_realloc(buffer->budget, buffer->data, buffer->size) : NULL;
    if (data) {
        buffer->data = data;
        buffer->capacity = buffer->size;
    }
}

void buffer_free(struct buffer *buffer)
{
    budget_free(buffer->data);
    *buffer = (struct buffer){.budget = buffer->budget};
}
