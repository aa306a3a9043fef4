/* gRPC's message framing, status codes and header encodings. */
#include "proto/grpc.h"

#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

const char *grpc_status_name(enum grpc_status status)
{
    static const char *const names[] = {
#define X(name) #name,
        GRPC_STATUSES(X)
#undef X
    };
    return names[(size_t)status < COUNT_OF(names) ? status : GRPC_UNKNOWN];
}

enum grpc_status grpc_status_of_fault(enum fault_kind kind)
{
    switch (kind) {
    case FAULT_NONE: return GRPC_OK;
    case FAULT_MALFORMED:
    case FAULT_INVALID:
    case FAULT_UNLINKABLE:
    case FAULT_ARGUMENT: return GRPC_INVALID_ARGUMENT;
    case FAULT_NOT_FOUND: return GRPC_NOT_FOUND;
    case FAULT_ALREADY_EXISTS: return GRPC_ALREADY_EXISTS;
    case FAULT_TRAP:
    case FAULT_STACK_OVERFLOW:
    case FAULT_EXCEPTION:
    case FAULT_EXIT: return GRPC_ABORTED;
    case FAULT_OUT_OF_MEMORY:
    case FAULT_LIMIT: return GRPC_RESOURCE_EXHAUSTED;
    case FAULT_DEADLINE: return GRPC_DEADLINE_EXCEEDED;
    case FAULT_CANCELLED: return GRPC_CANCELLED;
    case FAULT_PRECONDITION: return GRPC_FAILED_PRECONDITION;
    case FAULT_UNAVAILABLE: return GRPC_UNAVAILABLE;
    case FAULT_INTERNAL: break;
    }
    return GRPC_INTERNAL;
}

/* Returns where the message's `size` bytes go, or NULL. */
static uint8_t *append_frame(struct buffer *out, size_t size)
{
    uint8_t *frame = buffer_reserve(out, GRPC_PREFIX_SIZE + size);
    if (!frame)
        return NULL;
    const uint8_t prefix[GRPC_PREFIX_SIZE] = {0, size >> 24, size >> 16, size >> 8, size};
    memcpy(frame, prefix, sizeof prefix);
    out->size += sizeof prefix + size;
    return frame + sizeof prefix;
}

void grpc_frame(struct buffer *out, const ProtobufCMessage *message)
{
    uint8_t *body = append_frame(out, protobuf_c_message_get_packed_size(message));
    if (body)
        protobuf_c_message_pack(message, body);
}

void grpc_frame_joined(struct buffer *out, struct bytes front, struct bytes back)
{
    uint8_t *body = append_frame(out, front.size + back.size);
    if (body && front.size)
        memcpy(body, front.data, front.size);
    if (body && back.size)
        memcpy(body + front.size, back.data, back.size);
}

void grpc_frame_bytes(struct buffer *out, struct bytes encoded)
{
    grpc_frame_joined(out, encoded, (struct bytes){0});
}

/* The size of the frame that starts here, or of the prefix while that is incomplete. */
static size_t frame_size(struct bytes start)
{
    if (start.size < GRPC_PREFIX_SIZE)
        return GRPC_PREFIX_SIZE;
    const uint8_t *length = start.data + 1;
    return GRPC_PREFIX_SIZE + ((size_t)length[0] << 24 | length[1] << 16 | length[2] << 8 | length[3]);
}

static struct bytes take(struct bytes *input, size_t size)
{
    struct bytes front = {input->data, size};
    *input = (struct bytes){input->data + size, input->size - size};
    return front;
}

static bool check_size(const struct grpc_reader *reader, size_t size, struct fault *fault)
{
    return size <= reader->limit ||
           fault_set(fault, FAULT_LIMIT, "a message is larger than the limit of %zu bytes", reader->limit);
}

/* The reader's owner may keep the buffer of a large message, and should not be charged for twice its size. */
static struct bytes whole_message(struct buffer *buffer)
{
    if (buffer->size > MIB)
        buffer_trim(buffer);
    return buffer_bytes(buffer);
}

static bool inflate_all(struct grpc_reader *reader, z_stream *stream, struct fault *fault)
{
    struct buffer *out = &reader->inflated;
    for (int status = Z_OK; status != Z_STREAM_END;) {
        size_t room = MIN(MAX(out->size, 4 * KIB), reader->limit + 1 - out->size);
        stream->next_out = buffer_reserve(out, room);
        stream->avail_out = room;
        if (!stream->next_out)
            return fault_out_of_memory(fault);
        status = inflate(stream, Z_NO_FLUSH);
        out->size += room - stream->avail_out;
        if (status != Z_OK && status != Z_STREAM_END)
            return fault_set(fault, FAULT_INTERNAL, "a compressed message is not valid gzip");
        if (!check_size(reader, out->size, fault))
            return false;
    }
    return true;
}

static bool open_frame(struct grpc_reader *reader, struct bytes frame, struct bytes *message, struct fault *fault)
{
    enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };
    uint8_t compressed = take(&frame, GRPC_PREFIX_SIZE).data[0];
    *message = frame;
    if (!compressed)
        return true;
    if (compressed != 1 || !reader->gzip)
        return fault_set(fault, FAULT_INTERNAL, "a message has the flags %u, which grpc-encoding does not allow",
                         compressed);
    z_stream stream = {.next_in = frame.data, .avail_in = frame.size};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        return fault_out_of_memory(fault);
    bool inflated = inflate_all(reader, &stream, fault);
    inflateEnd(&stream);
    *message = whole_message(&reader->inflated);
    return inflated;
}

/* Memory grows with what has arrived, never with what a prefix promises. */
static enum grpc_read gather(struct grpc_reader *reader, struct bytes *input, struct fault *fault)
{
    struct buffer *partial = &reader->partial;
    for (size_t size; (size = frame_size(buffer_bytes(partial))) > partial->size;) {
        if (!check_size(reader, size - GRPC_PREFIX_SIZE, fault))
            return GRPC_READ_FAILED;
        if (!input->size)
            return GRPC_READ_MORE;
        struct bytes piece = take(input, MIN(input->size, size - partial->size));
        buffer_append(partial, piece.data, piece.size);
        if (partial->failed) {
            fault_out_of_memory(fault);
            return GRPC_READ_FAILED;
        }
    }
    reader->partial_is_spent = true;
    return GRPC_READ_MESSAGE;
}

enum grpc_read grpc_reader_next(struct grpc_reader *reader, struct bytes *input, struct bytes *message,
                                struct fault *fault)
{
    if (reader->partial_is_spent || reader->inflated.data)
        grpc_reader_free(reader);
    struct bytes frame;
    size_t size = frame_size(*input);
    if (!reader->partial.size && size <= input->size && size - GRPC_PREFIX_SIZE <= reader->limit) {
        frame = take(input, size);
    } else {
        enum grpc_read result = gather(reader, input, fault);
        if (result != GRPC_READ_MESSAGE)
            return result;
        frame = whole_message(&reader->partial);
    }
    return open_frame(reader, frame, message, fault) ? GRPC_READ_MESSAGE : GRPC_READ_FAILED;
}

bool grpc_reader_is_inside_message(const struct grpc_reader *reader)
{
    return reader->partial.size && !reader->partial_is_spent;
}

void grpc_reader_free(struct grpc_reader *reader)
{
    buffer_free(&reader->partial);
    buffer_free(&reader->inflated);
    reader->partial_is_spent = false;
}

static const struct timeout_unit {
    char letter;
    int64_t ns;
} timeout_units[] = {
    {'n', 1},
    {'u', NS_PER_US},
    {'m', NS_PER_MS},
    {'S', NS_PER_SECOND},
    {'M', 60 * NS_PER_SECOND},
    {'H', 3600 * NS_PER_SECOND},
};

enum { TIMEOUT_MAX_DIGITS = 8, TIMEOUT_MAX_COUNT = 99999999 };
#define TIMEOUT_MAX_NS (INT64_MAX / 3)

bool grpc_timeout_parse(struct bytes text, int64_t *ns)
{
    if (text.size < 2 || text.size > TIMEOUT_MAX_DIGITS + 1)
        return false;
    int64_t count = 0;
    for (size_t i = 0; i < text.size - 1; i++) {
        if (!isdigit(text.data[i]))
            return false;
        count = count * 10 + (text.data[i] - '0');
    }
    for (const struct timeout_unit *unit = timeout_units; unit < timeout_units + COUNT_OF(timeout_units); unit++) {
        if (unit->letter == (char)text.data[text.size - 1]) {
            *ns = count > TIMEOUT_MAX_NS / unit->ns ? TIMEOUT_MAX_NS : count * unit->ns;
            return true;
        }
    }
    return false;
}

void grpc_timeout_format(int64_t ns, char text[GRPC_TIMEOUT_SIZE])
{
    const struct timeout_unit *unit = timeout_units;
    ns = MAX(ns, 1);
    while ((ns - 1) / unit->ns >= TIMEOUT_MAX_COUNT)
        unit++;
    unsigned count = (unsigned)((ns - 1) / unit->ns) % TIMEOUT_MAX_COUNT + 1;
    snprintf(text, GRPC_TIMEOUT_SIZE, "%u%c", count, unit->letter);
}

void grpc_percent_encode(struct buffer *out, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        /* HTTP/2 forbids a space at either end of a value. */
        bool bare_space = byte == ' ' && i > 0 && i + 1 < text.size;
        if (bare_space || (byte > ' ' && byte <= '~' && byte != '%'))
            buffer_append_byte(out, byte);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}

void grpc_percent_decode(struct buffer *out, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t *at = text.data + i;
        if (at[0] == '%' && i + 2 < text.size && isxdigit(at[1]) && isxdigit(at[2])) {
            buffer_append_byte(out, strtoul((char[]){at[1], at[2], 0}, NULL, 16));
            i += 2;
        } else {
            buffer_append_byte(out, at[0]);
        }
    }
}

static const char base64_digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* Without padding, as gRPC recommends. */
void grpc_base64_encode(struct buffer *out, struct bytes data)
{
    unsigned bits = 0, count = 0;
    for (size_t i = 0; i < data.size; i++) {
        bits = bits << 8 | data.data[i];
        for (count += 8; count >= 6; count -= 6)
            buffer_append_byte(out, base64_digits[bits >> (count - 6) & 63]);
    }
    if (count)
        buffer_append_byte(out, base64_digits[bits << (6 - count) & 63]);
}

bool grpc_base64_decode(struct buffer *out, struct bytes text)
{
    while (text.size && text.data[text.size - 1] == '=')
        text.size--;
    unsigned bits = 0, count = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(base64_digits, text.data[i], sizeof base64_digits - 1);
        if (!digit)
            return false;
        bits = bits << 6 | (unsigned)(digit - base64_digits);
        count += 6;
        if (count >= 8) {
            count -= 8;
            buffer_append_byte(out, bits >> count);
        }
    }
    return count < 6 && !out->failed;
}
