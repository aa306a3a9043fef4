#include "runtime/exec/fault_text.h"

#include "base/utf8.h"

#include <stdio.h>

enum { FINISHING_ROOM = 400, LONGEST_TEXT = 300, CLOSING_ROOM = 128 };

static size_t room_left(const struct fault_text *message)
{
    return sizeof message->text - message->size;
}

bool fault_text_is_full(const struct fault_text *message)
{
    return room_left(message) < FINISHING_ROOM;
}

void fault_text_add(struct fault_text *message, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(message->text + message->size, room_left(message), format, arguments);
    va_end(arguments);
    if (size < room_left(message))
        message->size += size;
    message->text[message->size] = '\0';
}

static bool is_surrogate(uint32_t c)
{
    return c >= 0xd800 && c <= 0xdfff;
}

/* Controls, separators of lines, and what changes the direction of text. */
static bool is_unprintable(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) ||
           is_surrogate(c);
}

static void add_character(struct fault_text *message, uint32_t c)
{
    if (c == '"' || c == '\\' || c == '\n') {
        fault_text_add(message, "\\%c", c == '\n' ? 'n' : (int)c);
    } else if (is_unprintable(c)) {
        fault_text_add(message, "\\u{%x}", c);
    } else {
        uint8_t encoded[UTF8_MAX_SIZE];
        int size = (int)utf8_encode(c, encoded);
        fault_text_add(message, "%.*s", size, (const char *)encoded);
    }
}

static uint32_t decode_character(const uint8_t *bytes, size_t size)
{
    uint32_t c = size == 1 ? bytes[0] : bytes[0] & 0x7fU >> size;
    for (size_t i = 1; i < size; i++)
        c = c << 6 | (bytes[i] & 0x3f);
    return c;
}

/* Adds an ellipsis and returns true once the message has reached `limit`, or is nearly full. */
static bool cut_here(struct fault_text *message, size_t limit)
{
    if (message->size < limit && room_left(message) > CLOSING_ROOM)
        return false;
    fault_text_add(message, "...");
    return true;
}

void fault_text_add_text(struct fault_text *message, struct bytes text)
{
    size_t limit = message->size + LONGEST_TEXT;
    for (size_t at = 0; at < text.size && !cut_here(message, limit);) {
        size_t size = utf8_character_size((struct bytes){text.data + at, text.size - at});
        if (size)
            add_character(message, decode_character(text.data + at, size));
        else
            fault_text_add(message, "\\%02x", text.data[at]);
        at += MAX(size, 1);
    }
}

void fault_text_add_quoted(struct fault_text *message, struct bytes text)
{
    fault_text_add(message, "\"");
    fault_text_add_text(message, text);
    fault_text_add(message, "\"");
}

static void add_units(struct fault_text *message, const uint16_t *units, size_t count, size_t limit)
{
    fault_text_add(message, "\"");
    for (size_t at = 0; at < count && !cut_here(message, limit);) {
        uint32_t c = units[at++];
        if ((c & 0xfc00) == 0xd800 && at < count && (units[at] & 0xfc00) == 0xdc00)
            c = 0x10000 + ((c & 0x3ff) << 10 | (units[at++] & 0x3ff));
        add_character(message, c);
    }
    fault_text_add(message, "\"");
}

void fault_text_add_utf16(struct fault_text *message, const uint16_t *units, size_t count)
{
    add_units(message, units, count, message->size + LONGEST_TEXT);
}

void fault_text_add_string(struct fault_text *message, const uint16_t *units, size_t count)
{
    add_units(message, units, count, SIZE_MAX);
}
