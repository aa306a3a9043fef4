/* UTF-8, strictly: no overlong forms, no surrogates, nothing past U+10FFFF. */
#pragma once

#include "base/common.h"

enum { UTF8_MAX_SIZE = 4 };

static inline bool utf8_is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The length of the character that `text` starts with, or 0 if there is none. */
size_t utf8_character_size(struct bytes text);
bool utf8_is_valid(struct bytes text);
/* Returns how many bytes it wrote, or 0 if the number is no character. */
size_t utf8_encode(uint64_t character, uint8_t bytes[UTF8_MAX_SIZE]);
