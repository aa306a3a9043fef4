#include "base/codec.h"

enum { LONGEST_VARINT = 10, GROUP_BITS = 7, HAS_MORE = 0x80 };

void codec_put_varint(struct buffer *out, uint64_t number)
{
    uint8_t *next = buffer_reserve(out, LONGEST_VARINT);
    if (!next)
        return;
    for (; number >= HAS_MORE; number >>= GROUP_BITS)
        *next++ = (uint8_t)(number | HAS_MORE);
    *next++ = (uint8_t)number;
    out->size = (size_t)(next - out->data);
}

void codec_put_bytes(struct buffer *out, struct bytes bytes)
{
    codec_put_varint(out, bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

void cursor_fail(struct cursor *cursor)
{
    cursor->rest.size = 0;
    cursor->failed = true;
}

struct bytes cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->rest.size) {
        cursor_fail(cursor);
        size = 0;
    }
    struct bytes taken = {cursor->rest.data, size};
    if (size)
        cursor->rest = (struct bytes){taken.data + size, cursor->rest.size - size};
    return taken;
}

uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t number = 0;
    for (size_t i = 0; i < MIN(cursor->rest.size, (size_t)LONGEST_VARINT); i++) {
        uint8_t byte = cursor->rest.data[i];
        if (i == LONGEST_VARINT - 1 && byte > 1)
            break;
        number |= (uint64_t)(byte & ~HAS_MORE) << i * GROUP_BITS;
        if (byte < HAS_MORE) {
            cursor_take(cursor, i + 1);
            return number;
        }
    }
    cursor_fail(cursor);
    return 0;
}

uint64_t cursor_at_most(struct cursor *cursor, uint64_t most)
{
    uint64_t number = cursor_varint(cursor);
    if (number <= most)
        return number;
    cursor_fail(cursor);
    return 0;
}

struct bytes cursor_bytes(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_varint(cursor));
}
