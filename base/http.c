/* The syntax is that of RFC 9110. */
#include "base/http.h"

#include <strings.h>

enum { MOST_CONNECTION_OPTIONS = 16, LONGEST_OPTION = 64, MOST_LENGTH_DIGITS = 18 };

const char *http_error_name(enum http_error error)
{
#define X(error, name) name,
    static const char *const names[] = {"none", HTTP_ERRORS(X)};
#undef X
    return names[error];
}

/* ---- Syntax */

static bool is_alphanumeric(uint8_t byte)
{
    return (uint8_t)((byte | 0x20) - 'a') < 26 || (uint8_t)(byte - '0') < 10;
}

static bool is_made_of(struct bytes text, const char *punctuation)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (!is_alphanumeric(byte) && byte != '-' && !(byte && strchr(punctuation, byte)))
            return false;
    }
    return text.size > 0;
}

bool http_is_token(struct bytes text)
{
    return is_made_of(text, "!#$%&'*+.^_`|~");
}

bool http_is_authority(struct bytes text)
{
    return is_made_of(text, ".:_[]");
}

bool http_is_field_value(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if ((text.data[i] < ' ' && text.data[i] != '\t') || text.data[i] == 0x7f)
            return false;
    return true;
}

bool http_is_target(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] <= ' ' || text.data[i] == 0x7f || text.data[i] == '#')
            return false;
    return text.size && text.data[0] == '/';
}

bool http_is_connection_field(struct bytes name)
{
#define IS(text) bytes_equal(name, (struct bytes){(const uint8_t *)(text), sizeof(text) - 1})
    return IS("connection") || IS("host") || IS("http2-settings") || IS("keep-alive") || IS("proxy-authenticate") ||
           IS("proxy-authorization") || IS("proxy-connection") || IS("te") || IS("transfer-encoding") || IS("upgrade");
#undef IS
}

int64_t http_parse_length(struct bytes text)
{
    if (text.size == 0 || text.size > MOST_LENGTH_DIGITS)
        return HTTP_NO_LENGTH;
    int64_t length = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return HTTP_NO_LENGTH;
        length = length * 10 + (text.data[i] - '0');
    }
    return length;
}

static int hex_value(uint8_t byte)
{
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    return (uint8_t)((byte | 0x20) - 'a') < 6 ? (byte | 0x20) - 'a' + 10 : -1;
}

int http_take_decoded(struct bytes *text)
{
    const uint8_t *at = text->data;
    size_t size = MIN(text->size, at[0] == '%' ? 3U : 1U);
    *text = (struct bytes){at + size, text->size - size};
    if (at[0] != '%')
        return at[0];
    return size == 3 && hex_value(at[1]) >= 0 && hex_value(at[2]) >= 0 ? hex_value(at[1]) * 16 + hex_value(at[2]) : -1;
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

struct bytes http_trim(struct bytes text)
{
    while (text.size && is_blank(text.data[0]))
        text = (struct bytes){text.data + 1, text.size - 1};
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* ---- Sections of fields */

bool http_fields_add(struct buffer *fields, struct bytes name, struct bytes value)
{
    value = http_trim(value);
    if (!http_is_token(name) || !http_is_field_value(value))
        return false;
    uint8_t *to = buffer_reserve(fields, name.size + value.size + 2);
    if (!to)
        return true;
    for (size_t i = 0; i < name.size; i++)
        to[i] = name.data[i] >= 'A' && name.data[i] <= 'Z' ? name.data[i] | 0x20 : name.data[i];
    to[name.size] = 0;
    fields->size += name.size + 1;
    buffer_append(fields, value.data, value.size);
    buffer_append_byte(fields, 0);
    return true;
}

bool http_fields_add_line(struct buffer *fields, struct bytes line)
{
    const uint8_t *colon = line.size ? memchr(line.data, ':', line.size) : NULL;
    if (!colon)
        return false;
    size_t name_size = (size_t)(colon - line.data);
    return http_fields_add(fields, (struct bytes){line.data, name_size},
                           (struct bytes){colon + 1, line.size - name_size - 1});
}

bool http_fields_next(struct bytes *fields, struct http_field *field)
{
    const uint8_t *end = fields->size ? fields->data + fields->size : NULL;
    const uint8_t *name_end = end ? memchr(fields->data, 0, fields->size) : NULL;
    const uint8_t *value_end = name_end ? memchr(name_end + 1, 0, (size_t)(end - name_end - 1)) : NULL;
    if (!value_end)
        return false;
    field->name = (struct bytes){fields->data, (size_t)(name_end - fields->data)};
    field->value = (struct bytes){name_end + 1, (size_t)(value_end - name_end - 1)};
    *fields = (struct bytes){value_end + 1, (size_t)(end - value_end - 1)};
    return true;
}

const char *http_fields_find(struct bytes fields, const char *name)
{
    for (struct http_field field; http_fields_next(&fields, &field);)
        if (http_field_is(field, name))
            return (const char *)field.value.data;
    return NULL;
}

void http_fields_drop(struct buffer *fields, bool (*drops)(struct http_field field, void *context), void *context)
{
    struct bytes rest = buffer_bytes(fields);
    fields->size = 0;
    for (struct http_field field; http_fields_next(&rest, &field);) {
        if (drops(field, context))
            continue;
        size_t size = (size_t)(rest.data - field.name.data);
        memmove(fields->data + fields->size, field.name.data, size);
        fields->size += size;
    }
}

/* Copies, since the fields move while they are compared. */
struct connection_options {
    char names[MOST_CONNECTION_OPTIONS][LONGEST_OPTION + 1];
    size_t count;
};

static bool add_options(struct connection_options *options, const char *list)
{
    for (size_t size; list += strspn(list, ", \t"), (size = strcspn(list, ", \t")); list += size) {
        if (options->count == MOST_CONNECTION_OPTIONS || size > LONGEST_OPTION)
            return false;
        char *name = memcpy(options->names[options->count++], list, size);
        name[size] = 0;
    }
    return true;
}

static bool is_hop_by_hop(struct http_field field, void *context)
{
    const struct connection_options *options = context;
    for (size_t i = 0; i < options->count; i++)
        if (strcasecmp(options->names[i], (const char *)field.name.data) == 0)
            return true;
    return http_is_connection_field(field.name);
}

bool http_fields_drop_hop_by_hop(struct buffer *fields)
{
    struct connection_options options;
    options.count = 0;
    struct bytes rest = buffer_bytes(fields);
    for (struct http_field field; http_fields_next(&rest, &field);)
        if (http_field_is(field, "connection") && !add_options(&options, (const char *)field.value.data))
            return false;
    http_fields_drop(fields, is_hop_by_hop, &options);
    return true;
}
