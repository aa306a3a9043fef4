#include "base/escape.h"

#include "base/utf8.h"

/* C0 and C1 controls, and Unicode's line separators and bidirectional overrides and isolates. */
static bool steers_terminal(const uint8_t *c, size_t size)
{
    switch (size) {
    case 1: return c[0] < ' ' || c[0] == 0x7f;
    case 2: return c[0] == 0xc2 && c[1] < 0xa0;
    case 3:
        return c[0] == 0xe2 &&
               ((c[1] == 0x80 && c[2] >= 0xa8 && c[2] <= 0xae) || (c[1] == 0x81 && c[2] >= 0xa6 && c[2] <= 0xa9));
    default: return false;
    }
}

void escape_text(struct buffer *out, struct bytes text, const char *reserved)
{
    for (size_t at = 0, size; at < text.size; at += MAX(size, 1)) {
        const uint8_t *character = text.data + at;
        size = utf8_character_size((struct bytes){character, text.size - at});
        if (size && !steers_terminal(character, size) && !strchr(reserved, *character))
            buffer_append(out, character, size);
        else
            for (size_t i = 0; i < MAX(size, 1); i++)
                buffer_printf(out, "\\x%02x", character[i]);
    }
}
