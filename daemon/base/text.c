/* Keeping other people's bytes from being anything but text. */
#include "daemon/base/text.h"

#include "runtime/base/utf8.h"

static size_t character_size_at(struct bytes text, size_t at)
{
    return utf8_character_size((struct bytes){text.data + at, text.size - at});
}

void text_copy(char *to, size_t room, struct bytes from)
{
    size_t at = 0;
    while (at < from.size) {
        size_t size = from.data[at] ? character_size_at(from, at) : 0;
        if (at + MAX(size, 1) >= room)
            break;
        memcpy(to + at, size ? from.data + at : (const uint8_t *)"?", MAX(size, 1));
        at += MAX(size, 1);
    }
    to[at] = 0;
}

static bool needs_escape(const uint8_t *character, size_t size)
{
    if (size == 1)
        return character[0] < ' ' || character[0] == 0x7f || character[0] == '\\';
    return size == 0 || (character[0] == 0xc2 && character[1] < 0xa0);
}

void text_escape(struct buffer *out, struct bytes text)
{
    for (size_t at = 0, size; at < text.size; at += size) {
        size = character_size_at(text, at);
        if (needs_escape(text.data + at, size)) {
            buffer_printf(out, "\\x%02x", text.data[at]);
            size = 1;
        } else {
            buffer_append(out, text.data + at, size);
        }
    }
}

void text_hex(char *to, const uint8_t *data, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        *to++ = digits[data[i] >> 4];
        *to++ = digits[data[i] & 15];
    }
    *to = 0;
}
