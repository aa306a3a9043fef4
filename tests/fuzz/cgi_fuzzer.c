/* What a command writes as its response. The first byte says in what pieces, and the outcome may not depend on that. */
#include "tests/fuzz/fuzzer.h"
#include "worker/cgi.h"

/* An exchange whose other end is a receiver, as the daemon's is. */
struct recorder {
    struct wasi_http_exchange exchange;
    struct http_receiver response;
};

static void deliver(struct wasi_http_exchange *exchange, struct buffer *parts)
{
    http_receiver_feed(&CONTAINER_OF(exchange, struct recorder, exchange)->response, buffer_bytes(parts));
    buffer_free(parts);
}

static enum http_error send_head(struct wasi_http_exchange *exchange, const struct http_head *head)
{
    assert(head->status >= 200 && head->status <= 999);
    struct bytes rest = head->fields;
    for (struct http_field field; http_fields_next(&rest, &field);) {
        assert(http_is_token(field.name) && !strpbrk((const char *)field.value.data, "\r\n"));
        assert(!http_is_connection_field(field.name) && !http_field_is(field, "status"));
    }
    struct buffer parts = {0};
    bool fits = http_head_append(&parts, head);
    assert(fits && !rest.size);
    deliver(exchange, &parts);
    return HTTP_ERROR_NONE;
}

static enum http_error finish(struct wasi_http_exchange *exchange, struct bytes trailers)
{
    struct buffer parts = {0};
    http_part_append(&parts, HTTP_PART_END, trailers);
    deliver(exchange, &parts);
    return HTTP_ERROR_NONE;
}

static size_t write_body(struct wasi_stream *stream, struct bytes bytes)
{
    struct buffer parts = {0};
    http_part_append(&parts, HTTP_PART_DATA, bytes);
    deliver(CONTAINER_OF(stream, struct wasi_http_exchange, output), &parts);
    return bytes.size;
}

static void record(struct recorder *recorder, struct bytes text, size_t piece)
{
    static const struct wasi_http_hooks hooks = {.send_head = send_head, .finish = finish};
    static const struct wasi_stream_hooks body_hooks = {.write = write_body};
    recorder->exchange = (struct wasi_http_exchange){&hooks, .output = {&body_hooks}};
    http_receiver_init(&recorder->response, HTTP_MESSAGE_RESPONSE, NULL);
    struct cgi_output output;
    struct fault fault;
    cgi_output_open(&output, &recorder->exchange, NULL);
    for (size_t at = 0; at < text.size && !output.problem;)
        at += output.stream.hooks->write(&output.stream, (struct bytes){text.data + at, MIN(piece, text.size - at)});
    if (!cgi_output_finish(&output, &fault))
        check_refusal(&fault);
    cgi_output_close(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || size > CGI_HEAD_LIMIT)
        return 0;
    struct bytes text = {data + 1, size - 1};
    struct recorder at_once, in_pieces;
    record(&at_once, text, SIZE_MAX);
    record(&in_pieces, text, data[0] + 1U);
    const struct http_receiver *response = &at_once.response;
    assert(response->is_whole == in_pieces.response.is_whole && response->error == in_pieces.response.error);
    assert(bytes_equal(buffer_bytes(&response->head_bytes), buffer_bytes(&in_pieces.response.head_bytes)));
    struct bytes body = http_receiver_body(response);
    if (response->is_whole) {
        assert(bytes_equal(body, http_receiver_body(&in_pieces.response)));
        assert(bytes_equal(body, (struct bytes){data + size - body.size, body.size}));
    }
    http_receiver_free(&at_once.response);
    http_receiver_free(&in_pieces.response);
    return 0;
}

void fuzzer_make_seeds(void)
{
    seed_add(LITERAL("\2Status: 201 Made\r\nLocation: /\nContent-Length: 4\nConnection: a\n\nbody"));
    seed_add(LITERAL("\0Content-Type: text/plain\r\nTransfer-Encoding: chunked\r\n\r\nbody"));
}
