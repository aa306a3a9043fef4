/* gRPC's framing, the requests in it, and the values of its headers. The first byte of the input picks the method, and
 * the second the size of the pieces in which the rest arrives. */
#include "proto/grpc.h"
#include "tests/fuzz/messages.h"

enum { MESSAGE_LIMIT = 64 * KIB };

/* Returns a hash of the messages, and of whether the stream failed. */
static uint64_t read_stream(struct bytes stream, size_t piece_size, const ProtobufCMessageDescriptor *type)
{
    struct grpc_reader reader = {.limit = MESSAGE_LIMIT, .gzip = true};
    struct fault fault;
    uint64_t hash = 0;
    enum grpc_read status = GRPC_READ_MORE;
    for (size_t at = 0; at < stream.size && status == GRPC_READ_MORE; at += piece_size) {
        struct bytes piece = {stream.data + at, MIN(piece_size, stream.size - at)}, message;
        while ((status = grpc_reader_next(&reader, &piece, &message, &fault)) == GRPC_READ_MESSAGE) {
            assert(message.size <= MESSAGE_LIMIT);
            hash = hash_combine(hash, message.size);
            for (size_t i = 0; i < message.size; i += 1 + i / 64)
                hash = hash_combine(hash, message.data[i]);
            if (type)
                check_message(type, message);
        }
    }
    if (status == GRPC_READ_FAILED)
        check_refusal(&fault);
    grpc_reader_free(&reader);
    return hash_combine(hash, status);
}

static void check_header_value(struct bytes text)
{
    int64_t timeout;
    assert(!grpc_timeout_parse(text, &timeout) || timeout >= 0);

    struct buffer encoded = {0}, decoded = {0};
    grpc_percent_decode(&decoded, text);
    assert(!grpc_base64_decode(&decoded, text) || decoded.size <= 2 * text.size);

    decoded.size = 0;
    grpc_percent_encode(&encoded, text);
    grpc_percent_decode(&decoded, buffer_bytes(&encoded));
    assert(bytes_equal(buffer_bytes(&decoded), text));

    encoded.size = decoded.size = 0;
    grpc_base64_encode(&encoded, text);
    assert(grpc_base64_decode(&decoded, buffer_bytes(&encoded)) && bytes_equal(buffer_bytes(&decoded), text));
    buffer_free(&encoded);
    buffer_free(&decoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct bytes stream = {data + 2, size - 2};
    const ProtobufCMessageDescriptor *request = method_numbered(data[0])->input;
    assert(read_stream(stream, 1 + data[1], NULL) == read_stream(stream, size, request));
    check_message(request, stream);
    check_header_value((struct bytes){stream.data, MIN(stream.size, data[1])});
    return 0;
}
