#include "base/utf8.h"

static size_t encoded_size(uint64_t character)
{
    if (character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
        return 0;
    return 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
}

size_t utf8_character_size(struct bytes text)
{
    if (text.size == 0 || text.data[0] < 0x80)
        return text.size != 0;
    uint8_t lead = text.data[0];
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || size > text.size)
        return 0;
    uint32_t character = lead & 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if (!utf8_is_continuation(text.data[i]))
            return 0;
        character = character << 6 | (text.data[i] & 0x3f);
    }
    return encoded_size(character) == size ? size : 0;
}

static size_t ascii_prefix_size(struct bytes text)
{
    size_t size = 0;
    for (uint64_t word; size + sizeof word <= text.size; size += sizeof word) {
        memcpy(&word, text.data + size, sizeof word);
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    while (size < text.size && text.data[size] < 0x80)
        size++;
    return size;
}

bool utf8_is_valid(struct bytes text)
{
    for (size_t at = 0, size; at < text.size; at += size) {
        struct bytes rest = {text.data + at, text.size - at};
        size = rest.data[0] < 0x80 ? ascii_prefix_size(rest) : utf8_character_size(rest);
        if (size == 0)
            return false;
    }
    return true;
}

size_t utf8_encode(uint64_t character, uint8_t bytes[UTF8_MAX_SIZE])
{
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = encoded_size(character);
    for (size_t i = size; i > 1; i--, character >>= 6)
        bytes[i - 1] = 0x80 | (character & 0x3f);
    bytes[0] = (uint8_t)(leads[size] | character);
    return size;
}
