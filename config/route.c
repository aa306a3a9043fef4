/* Normalisation as in RFC 3986, section 6.2.2. Slashes are also merged, so that "//admin" cannot pass "/admin" by. */
#include "config/route.h"

#include "base/http.h"

#include <ctype.h>

static bool is_unreserved(uint8_t byte)
{
    return isalnum(byte) || byte == '-' || byte == '.' || byte == '_' || byte == '~';
}

static bool may_stand_bare(uint8_t byte)
{
    return is_unreserved(byte) || (byte && strchr("!$&'()*+,;=:@[]^|", byte));
}

static bool append_segment(struct buffer *out, struct bytes segment)
{
    static const char digits[] = "0123456789ABCDEF";
    while (segment.size) {
        bool was_encoded = segment.data[0] == '%';
        int byte = http_take_decoded(&segment);
        if (byte <= 0)
            return false;
        if (was_encoded ? is_unreserved((uint8_t)byte) : may_stand_bare((uint8_t)byte))
            buffer_append_byte(out, (uint8_t)byte);
        else
            buffer_append(out, (const char[]){'%', digits[byte >> 4], digits[byte & 15]}, 3);
    }
    return true;
}

/* The output ends with a slash before, and with the segment that begins at `start` after. */
static void resolve_dots(struct buffer *out, size_t root, size_t start)
{
    struct bytes segment = {out->data + start, out->size - start};
    bool is_parent = bytes_equal(segment, bytes_of_string(".."));
    if (!is_parent && !bytes_equal(segment, bytes_of_string(".")))
        return;
    out->size = start;
    if (is_parent && start > root + 1)
        out->size = (size_t)((uint8_t *)memrchr(out->data + root, '/', start - 1 - root) - out->data) + 1;
}

bool route_normalize_path(struct buffer *out, struct bytes path)
{
    size_t root = out->size;
    for (const uint8_t *slash = path.data, *end = path.data + path.size, *next; slash < end; slash = next) {
        next = memchr(slash + 1, '/', (size_t)(end - slash - 1));
        next = next ? next : end;
        if (out->size == root || out->data[out->size - 1] != '/')
            buffer_append_byte(out, '/');
        size_t start = out->size;
        if (!append_segment(out, (struct bytes){slash + 1, (size_t)(next - slash - 1)}))
            return false;
        if (!out->failed)
            resolve_dots(out, root, start);
    }
    return true;
}

static bool normalize_prefix(struct buffer *out, struct bytes text)
{
    size_t suffix = strlen(ROUTE_INSTANCE);
    if (!http_is_target(text) || memchr(text.data, '?', text.size))
        return false;
    text.size -= text.size > 1 && text.data[text.size - 1] == '/';
    bool names_instance = text.size >= suffix && memcmp(text.data + text.size - suffix, ROUTE_INSTANCE, suffix) == 0;
    text.size -= names_instance ? suffix : 0;
    if (memchr(text.data, '{', text.size) || memchr(text.data, '*', text.size) || !route_normalize_path(out, text))
        return false;
    if (out->size > !names_instance && out->data[out->size - 1] == '/')
        out->size--;
    buffer_printf(out, "%s", names_instance ? ROUTE_INSTANCE : "");
    return out->size < ROUTE_PREFIX_SIZE;
}

bool route_parse_prefix(const char *text, char prefix[ROUTE_PREFIX_SIZE], struct fault *fault)
{
    struct buffer normal = {0};
    bool is_valid = normalize_prefix(&normal, bytes_of_string(text)), has_memory = !normal.failed;
    if (is_valid && has_memory)
        memcpy(prefix, normal.data, normal.size + 1);
    buffer_free(&normal);
    if (is_valid)
        return has_memory ? true : fault_out_of_memory(fault);
    return fault_set(
        fault, FAULT_ARGUMENT,
        "invalid route prefix \"%.80s\": use a path of under %d bytes, such as /, /api or /cart/{instance}", text,
        ROUTE_PREFIX_SIZE);
}
