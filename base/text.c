/* Keeping other people's bytes from being anything but text. */
#include "base/text.h"

#include "base/utf8.h"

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

void text_hex(char *to, const uint8_t *data, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        *to++ = digits[data[i] >> 4];
        *to++ = digits[data[i] & 15];
    }
    *to = 0;
}
