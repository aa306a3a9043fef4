/* Strings in their three encodings. A guest can see how realloc is called, so that follows the specification: first
 * room for the likely case, then for the worst, and then the rest is given back. */
#include "base/utf8.h"
#include "runtime/component/run/transfer.h"

/* In the length of a string that could be Latin-1, but is not. */
#define UTF16_TAG (1U << 31)

enum { ANY_CHARACTER = 0x110000 };

/* The part of a valid string that is still to be read. ENCODING_LATIN1_OR_UTF16 stands for UTF-16. */
struct text {
    const uint8_t *at, *end;
    enum string_encoding encoding;
};

static uint32_t unit_size(enum string_encoding encoding)
{
    return encoding == ENCODING_UTF16 || encoding == ENCODING_LATIN1_OR_UTF16 ? 2 : 1;
}

static struct text text_of(struct component_value value)
{
    return (struct text){value.data, value.count ? value.data + value.count * unit_size(value.encoding) : value.data,
                         value.encoding};
}

static uint32_t unit_at(const uint8_t *at)
{
    return at[0] | (uint32_t)at[1] << 8;
}

static bool is_surrogate(uint32_t unit, uint32_t first_of_half)
{
    return (unit & 0xfc00) == first_of_half;
}

static uint32_t next_character(struct text *text)
{
    if (unit_size(text->encoding) == 2) {
        uint32_t unit = unit_at(text->at);
        text->at += 2;
        if (!is_surrogate(unit, 0xd800))
            return unit;
        text->at += 2;
        return 0x10000 + ((unit & 0x3ff) << 10 | (unit_at(text->at - 2) & 0x3ff));
    }
    uint32_t character = *text->at++;
    if (character < 0x80 || text->encoding == ENCODING_LATIN1)
        return character;
    int following = character >= 0xf0 ? 3 : character >= 0xe0 ? 2 : 1;
    for (character &= 0x3fU >> following; following > 0 && text->at < text->end; following--)
        character = character << 6 | (*text->at++ & 0x3f);
    return character;
}

static uint8_t *put_unit(uint8_t *to, uint32_t unit)
{
    to[0] = (uint8_t)unit;
    to[1] = (uint8_t)(unit >> 8);
    return to + 2;
}

static uint8_t *put_character(uint8_t *to, enum string_encoding encoding, uint32_t character)
{
    if (encoding == ENCODING_UTF16 && character >= 0x10000)
        return put_unit(put_unit(to, 0xd800 | (character - 0x10000) >> 10), 0xdc00 | (character & 0x3ff));
    if (encoding == ENCODING_UTF16)
        return put_unit(to, character);
    if (encoding == ENCODING_UTF8 && character >= 0x80)
        return to + utf8_encode(character, to);
    *to = (uint8_t)character;
    return to + 1;
}

/* Converts characters up to the first that is not below `limit`. Returns the size of what it wrote. */
static uint32_t convert(const struct transfer *transfer, struct text *text, uint8_t *to, enum string_encoding encoding,
                        uint32_t limit)
{
    size_t size = text->end - text->at;
    uint8_t *at = to;
    transfer_begin_bulk(transfer, size);
    if (size > 0 && limit == ANY_CHARACTER &&
        (encoding == ENCODING_UTF16 ? unit_size(text->encoding) == 2 : encoding == text->encoding)) {
        at = mempcpy(to, text->at, size);
        text->at = text->end;
    }
    for (struct text rest = *text; rest.at < rest.end; text->at = rest.at) {
        uint32_t character = next_character(&rest);
        if (character >= limit)
            break;
        at = put_character(at, encoding, character);
    }
    transfer_end_bulk(transfer, size);
    return at - to;
}

/* Returns what is wrong, or NULL. */
static const char *check_utf8(struct text text)
{
    bool is_valid = utf8_is_valid((struct bytes){text.at, text.end - text.at});
    return is_valid ? NULL : "invalid utf-8 in a string, or an incomplete utf-8 byte sequence";
}

static const char *check_utf16(struct text text)
{
    bool wants_low = false;
    for (; text.at < text.end && is_surrogate(unit_at(text.at), 0xdc00) == wants_low; text.at += 2)
        wants_low = is_surrogate(unit_at(text.at), 0xd800);
    return text.at < text.end || wants_low ? "invalid utf-16 in a string: a surrogate has no partner" : NULL;
}

/* What one code unit can come to. */
static uint32_t worst_utf8_size(struct component_value value)
{
    return value.count * (unit_size(value.encoding) + 1);
}

static bool make_utf8(struct transfer *transfer, struct component_value *value)
{
    struct text text = text_of(*value);
    uint8_t *to = store_alloc_in(transfer->store, transfer->arena, worst_utf8_size(*value));
    if (to)
        *value = value_of_bytes((struct bytes){to, convert(transfer, &text, to, ENCODING_UTF8, ANY_CHARACTER)});
    return to;
}

static bool check_size(struct transfer *transfer, uint64_t size)
{
    return size <= COMPONENT_MAX_LIST_SIZE || store_trap_as_adapter(transfer->store, ADAPTER_TRAP_TOO_LONG);
}

bool lift_string(struct transfer *transfer, struct range range, struct component_value *value)
{
    enum string_encoding encoding = transfer->options->encoding;
    uint32_t alignment = unit_size(encoding);
    if (encoding == ENCODING_LATIN1_OR_UTF16) {
        encoding = range.length & UTF16_TAG ? encoding : ENCODING_LATIN1;
        range.length &= ~UTF16_TAG;
    }
    uint64_t size = (uint64_t)range.length * unit_size(encoding);
    const uint8_t *data = transfer_range(transfer, range.address, size, alignment, ADAPTER_TRAP_STRING_BOUNDS);
    if (!data || !check_size(transfer, size) || !transfer_count(transfer, size))
        return false;
    *value = (struct component_value){.data = data, .count = range.length, .encoding = encoding};
    transfer_begin_bulk(transfer, size);
    const char *defect = encoding == ENCODING_LATIN1 ? NULL
                         : encoding == ENCODING_UTF8 ? check_utf8(text_of(*value))
                                                     : check_utf16(text_of(*value));
    transfer_end_bulk(transfer, size);
    if (defect)
        return store_trap(transfer->store, "%s", defect);
    return !transfer->is_for_host || encoding == ENCODING_UTF8 || make_utf8(transfer, value);
}

/* A string's room in the guest. */
struct output {
    struct transfer *transfer;
    uint8_t *data;
    uint32_t address, size, capacity, alignment;
};

static bool resize(struct output *output, uint32_t capacity)
{
    output->data = transfer_reallocate(output->transfer, &output->address, output->capacity, output->alignment,
                                       capacity, ADAPTER_TRAP_STRING_BOUNDS);
    output->capacity = capacity;
    return output->data;
}

static bool trim(struct output *output)
{
    return output->size == output->capacity || resize(output, output->size);
}

/* Says whether that was all of the text. */
static bool append(struct output *output, struct text *text, enum string_encoding encoding, uint32_t limit)
{
    output->size += convert(output->transfer, text, output->data + output->size, encoding, limit);
    return text->at == text->end;
}

static bool write_whole(struct output *output, struct text text, uint32_t room, enum string_encoding encoding)
{
    return resize(output, room) && append(output, &text, encoding, ANY_CHARACTER) && trim(output);
}

static bool write_utf8(struct output *output, struct component_value value)
{
    struct text text = text_of(value);
    if (!resize(output, value.count))
        return false;
    return append(output, &text, ENCODING_UTF8, value.encoding == ENCODING_UTF8 ? ANY_CHARACTER : 0x80) ||
           write_whole(output, text, worst_utf8_size(value), ENCODING_UTF8);
}

/* The source has chosen UTF-16, so it probably had to. */
static bool write_probably_utf16(struct output *output, struct component_value value, bool *is_utf16)
{
    struct text text = text_of(value);
    if (!write_whole(output, text, 2 * value.count, ENCODING_UTF16))
        return false;
    for (uint32_t i = 0; i < value.count && !*is_utf16; i++)
        *is_utf16 = value.data[2 * i + 1] != 0;
    if (*is_utf16)
        return true;
    output->size = 0;
    output->alignment = 1;
    return append(output, &text, ENCODING_LATIN1, ANY_CHARACTER) && resize(output, output->size);
}

static bool write_latin1_or_utf16(struct output *output, struct component_value value, bool *is_utf16)
{
    if (value.encoding == ENCODING_LATIN1_OR_UTF16)
        return write_probably_utf16(output, value, is_utf16);
    struct text text = text_of(value);
    if (!resize(output, value.count))
        return false;
    if (append(output, &text, ENCODING_LATIN1, value.encoding == ENCODING_LATIN1 ? ANY_CHARACTER : 0x100))
        return trim(output);
    *is_utf16 = true;
    output->size = 0;
    return write_whole(output, text_of(value), 2 * value.count, ENCODING_UTF16);
}

bool lower_string(struct transfer *transfer, struct component_value value, struct range *range)
{
    enum string_encoding encoding = transfer->options->encoding;
    struct output output = {.transfer = transfer, .alignment = unit_size(encoding)};
    bool is_tagged = false;
    if (!check_size(transfer, (uint64_t)value.count * unit_size(value.encoding)))
        return false;
    bool is_written = encoding == ENCODING_UTF8    ? write_utf8(&output, value)
                      : encoding == ENCODING_UTF16 ? write_whole(&output, text_of(value), 2 * value.count, encoding)
                                                   : write_latin1_or_utf16(&output, value, &is_tagged);
    uint32_t length = is_tagged || encoding == ENCODING_UTF16 ? output.size / 2 : output.size;
    *range = (struct range){output.address, is_tagged ? length | UTF16_TAG : length};
    return is_written;
}
