#include "daemon/http/http1.h"

#include "config/http_status.h"
#include "daemon/http/response.h"

#include <llhttp.h>
#include <stdlib.h>
#include <strings.h>

#define SEND_BATCH (64 * KIB)
#define KEPT_CAPACITY (2 * KIB)

enum framing { FRAMING_LENGTH, FRAMING_CHUNKED, FRAMING_CLOSE };

struct http1 {
    struct http_connection *connection;
    llhttp_t parser;
    struct buffer pipelined; /* From `pipelined_read` on, input that waits for the exchange to end. */
    size_t pipelined_read;

    /* The request that is being read. */
    struct buffer field; /* Its name, and then its value. */
    size_t name_size;
    bool is_in_head;
    int64_t head_time;

    /* For check_lines. */
    const char *checked;
    size_t framing_size;
    char last_byte;

    struct exchange *exchange;
    enum framing framing;
    bool keeps_alive, is_old;
    bool is_done; /* It reads no further request. */
};

static struct http1 *http1_of(const llhttp_t *parser)
{
    return CONTAINER_OF(parser, struct http1, parser);
}

static struct bytes bytes_at(const char *at, size_t size)
{
    return (struct bytes){(const uint8_t *)at, size};
}

static void wake(void *transport)
{
    transport_flush_soon(transport);
}

static bool begin_exchange(struct http1 *http)
{
    struct http_connection *connection = http->connection;
    http->is_in_head = false;
    http->exchange = exchange_open(connection->site, wake, &connection->transport);
    if (http->exchange)
        connection_add_exchange(connection);
    return http->exchange != NULL;
}

/* ---- Reading requests */

/* Checks what lies between the last piece of a body and `end`. Parsers disagree about a lone CR or LF and about folded
 * lines, which is how requests are smuggled past a proxy. llhttp's own rules for them depend on its version. */
static bool check_lines(struct http1 *http, const char *end)
{
    struct request_head *head = &http->connection->head;
    http->framing_size += (size_t)(end - http->checked);
    if (http->framing_size > REQUEST_HEAD_LIMIT)
        request_head_refuse(head, STATUS_FIELDS_TOO_LARGE);
    char last = http->last_byte;
    for (const char *at = http->checked; at < end; last = *at++)
        if ((*at == '\n') != (last == '\r') || (last == '\n' && (*at == ' ' || *at == '\t')))
            request_head_refuse(head, STATUS_BAD_REQUEST);
    http->last_byte = last;
    http->checked = end;
    return !head->refusal;
}

static int on_begin(llhttp_t *parser)
{
    http1_of(parser)->is_in_head = true;
    http1_of(parser)->head_time = 0;
    return HPE_OK;
}

static int on_target(llhttp_t *parser, const char *at, size_t size)
{
    request_head_add_to_target(&http1_of(parser)->connection->head, bytes_at(at, size));
    return HPE_OK;
}

static int on_field_piece(llhttp_t *parser, const char *at, size_t size)
{
    buffer_append(&http1_of(parser)->field, at, size);
    return HPE_OK;
}

static int on_name_end(llhttp_t *parser)
{
    http1_of(parser)->name_size = http1_of(parser)->field.size;
    return HPE_OK;
}

static int on_field_end(llhttp_t *parser)
{
    struct http1 *http = http1_of(parser);
    struct buffer *field = &http->field;
    if (field->failed || !http->name_size)
        return -1;
    request_head_add_field(&http->connection->head, (struct bytes){field->data, http->name_size},
                           (struct bytes){field->data + http->name_size, field->size - http->name_size});
    field->size = http->name_size = 0;
    if (field->capacity > KEPT_CAPACITY)
        buffer_free(field);
    return HPE_OK;
}

/* The only coding is one `chunked`, in HTTP/1.1, with no length beside it. */
static void check_framing(const struct http1 *http, struct request_head *head)
{
    unsigned codings = 0, lengths = 0;
    struct bytes rest = buffer_bytes(&head->fields);
    for (struct http_field field; http_fields_next(&rest, &field);) {
        lengths += http_field_is(field, "content-length");
        if (!http_field_is(field, "transfer-encoding"))
            continue;
        codings++;
        if (strcasecmp((const char *)field.value.data, "chunked") != 0)
            request_head_refuse(head, STATUS_BAD_REQUEST);
    }
    if (codings + lengths > 1 || (codings && http->is_old) || !codings != !(http->parser.flags & F_CHUNKED))
        request_head_refuse(head, STATUS_BAD_REQUEST);
}

static int on_head_end(llhttp_t *parser)
{
    struct http1 *http = http1_of(parser);
    struct request_head *head = &http->connection->head;
    http->is_old = parser->http_minor == 0;
    http->keeps_alive = llhttp_should_keep_alive(parser);
    head->protocol = http->is_old ? "HTTP/1.0" : "HTTP/1.1";
    if (parser->http_major != 1 || parser->http_minor > 1)
        request_head_refuse(head, STATUS_VERSION_NOT_SUPPORTED);
    request_head_set_method(head, bytes_of_string(llhttp_method_name(parser->method)));
    check_framing(http, head);
    if (head->refusal || !begin_exchange(http))
        return -1;
    exchange_add_head(http->exchange, head, &http->connection->peer);
    return HPE_OK;
}

static int on_body(llhttp_t *parser, const char *at, size_t size)
{
    struct http1 *http = http1_of(parser);
    if (!size)
        return HPE_OK;
    if (!check_lines(http, at))
        return -1;
    http->checked = at + size;
    http->framing_size = 0;
    http->last_byte = 0;
    exchange_add_body(http->exchange, bytes_at(at, size));
    return HPE_OK;
}

static int on_request_end(llhttp_t *parser)
{
    (void)parser;
    return HPE_PAUSED;
}

/* Where the next request would begin is unknown, so this one is the last. */
static void refuse(struct http1 *http, unsigned status)
{
    http->is_done = true;
    if (http->exchange || begin_exchange(http))
        exchange_refuse(http->exchange, status);
    else
        transport_close(&http->connection->transport);
}

static void end_request(struct http1 *http)
{
    exchange_add_end(http->exchange, &http->connection->head);
    llhttp_reset(&http->parser);
    http->framing_size = 0;
    http->last_byte = 0;
}

/* Reads up to the end of one request, and returns how much that was. */
static size_t parse(struct http1 *http, struct bytes input)
{
    const char *start = http->checked = (const char *)input.data;
    llhttp_errno_t result = llhttp_execute(&http->parser, start, input.size);
    const char *end = result == HPE_PAUSED ? llhttp_get_error_pos(&http->parser) : start + input.size;
    if ((result != HPE_OK && result != HPE_PAUSED) || !check_lines(http, end)) {
        unsigned status = http->connection->head.refusal;
        refuse(http, status ? status : STATUS_BAD_REQUEST);
        return input.size;
    }
    if (result == HPE_PAUSED)
        end_request(http);
    if (http->exchange)
        exchange_flush(http->exchange);
    return (size_t)(end - start);
}

static bool can_parse(const struct http1 *http)
{
    return !http->is_done && !(http->exchange && http->exchange->has_whole_request);
}

static void parse_pipelined(struct http1 *http)
{
    struct buffer *input = &http->pipelined;
    http->pipelined_read +=
        parse(http, (struct bytes){input->data + http->pipelined_read, input->size - http->pipelined_read});
    if (http->pipelined_read < input->size)
        return;
    buffer_free(input);
    http->pipelined_read = 0;
}

/* It goes on reading while it waits for a response, which shows when the client leaves and costs no system call. */
static void pace_input(struct http1 *http)
{
    bool is_full = http->pipelined.size || (http->exchange && !exchange_has_room(http->exchange));
    transport_pause(&http->connection->transport, is_full && !http->is_done);
}

static void on_received(struct http_connection *connection, struct bytes data)
{
    struct http1 *http = connection->state;
    size_t taken = can_parse(http) && !http->pipelined.size ? parse(http, data) : 0;
    if (!http->is_done)
        buffer_append(&http->pipelined, data.data + taken, data.size - taken);
    if (http->pipelined.failed)
        transport_close(&connection->transport);
    pace_input(http);
}

/* ---- Writing responses */

static void append_text(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

static void append_field(struct buffer *out, struct http_field field)
{
    uint8_t *at = buffer_reserve(out, field.name.size + field.value.size + 4);
    if (!at)
        return;
    at = mempcpy(mempcpy(at, field.name.data, field.name.size), ": ", 2);
    at = mempcpy(mempcpy(at, field.value.data, field.value.size), "\r\n", 2);
    out->size = (size_t)(at - out->data);
}

static void append_status_line(struct buffer *out, const struct response_head *head)
{
    append_text(out, "HTTP/1.1 ");
    buffer_append(out, head->status_digits.data, head->status_digits.size);
    append_text(out, " ");
    append_text(out, http_status_phrase(head->status));
    append_text(out, "\r\n");
}

static void write_head(struct http1 *http, struct response_head *head)
{
    const struct exchange *exchange = http->exchange;
    struct buffer *out = &http->connection->transport.out;
    http->framing = head->has_length || !head->has_body ? FRAMING_LENGTH
                    : http->is_old                      ? FRAMING_CLOSE
                                                        : FRAMING_CHUNKED;
    bool leaves_request_unread = !exchange->has_whole_request && exchange->relay.incoming.is_whole;
    if (http->is_done || leaves_request_unread || http->framing == FRAMING_CLOSE || exchange->site->is_draining)
        http->keeps_alive = false;
    append_status_line(out, head);
    for (struct http_field field; response_next_field(head, &field);)
        append_field(out, field);
    if (http->framing == FRAMING_CHUNKED)
        append_text(out, "transfer-encoding: chunked\r\n");
    if (!http->keeps_alive || http->is_old)
        append_text(out, http->keeps_alive ? "connection: keep-alive\r\n" : "connection: close\r\n");
    append_text(out, "\r\n");
}

static void write_body(struct http1 *http)
{
    struct buffer *out = &http->connection->transport.out;
    struct bytes body = response_body(http->exchange);
    body.size = MIN(body.size, SEND_BATCH);
    if (!body.size)
        return;
    if (http->framing == FRAMING_CHUNKED)
        buffer_printf(out, "%zx\r\n", body.size);
    buffer_append(out, body.data, body.size);
    if (http->framing == FRAMING_CHUNKED)
        append_text(out, "\r\n");
    response_take_body(http->exchange, body.size);
}

static void write_last_chunk(struct buffer *out, struct bytes trailers)
{
    append_text(out, "0\r\n");
    for (struct http_field field; http_fields_next(&trailers, &field);)
        append_field(out, field);
    append_text(out, "\r\n");
}

static void end_exchange(struct http1 *http)
{
    exchange_close(http->exchange);
    http->exchange = NULL;
    connection_remove_exchange(http->connection);
}

static void end_response(struct http1 *http, bool is_whole)
{
    struct transport *transport = &http->connection->transport;
    if (is_whole && http->framing == FRAMING_CHUNKED)
        write_last_chunk(&transport->out, response_trailers(http->exchange));
    if (!is_whole && http->framing == FRAMING_CLOSE)
        transport_reset(transport);
    http->is_done |= !is_whole || !http->keeps_alive || !http->exchange->has_whole_request;
    end_exchange(http);
}

static void write_response(struct http1 *http)
{
    struct response_head head;
    if (response_take_continue(http->exchange))
        append_text(&http->connection->transport.out, "HTTP/1.1 100 Continue\r\n\r\n");
    if (response_take_head(http->exchange, &head))
        write_head(http, &head);
    if (http->exchange->has_begun_response)
        write_body(http);
    enum response_state state = response_state(http->exchange);
    if (state != RESPONSE_FLOWING)
        end_response(http, state == RESPONSE_ENDED);
}

static void on_drained(struct http_connection *connection)
{
    struct http1 *http = connection->state;
    if (http->exchange)
        write_response(http);
    if (http->pipelined.size && can_parse(http))
        parse_pipelined(http);
    pace_input(http);
    if (http->is_done && !http->exchange && !connection->transport.out.size)
        transport_shut_down(&connection->transport);
}

/* ---- The connection */

static bool open_http1(struct http_connection *connection)
{
    static const llhttp_settings_t settings = {
        .on_message_begin = on_begin,
        .on_url = on_target,
        .on_header_field = on_field_piece,
        .on_header_field_complete = on_name_end,
        .on_header_value = on_field_piece,
        .on_header_value_complete = on_field_end,
        .on_headers_complete = on_head_end,
        .on_body = on_body,
        .on_message_complete = on_request_end,
    };
    struct http1 *http = connection->state = calloc(1, sizeof *http);
    if (!http)
        return false;
    http->connection = connection;
    llhttp_init(&http->parser, HTTP_REQUEST, &settings);
    return true;
}

static void sweep(struct http_connection *connection)
{
    struct http1 *http = connection->state;
    if (http->is_in_head) {
        connection->idle_time = 0;
        http->head_time += HTTP_SWEEP;
        if (http->head_time > connection->site->config->http_header_timeout)
            refuse(http, STATUS_REQUEST_TIMEOUT);
    } else if (http->exchange && response_has_stalled(http->exchange)) {
        if (http->exchange->has_begun_response || transport_backlog(&connection->transport))
            transport_reset(&connection->transport);
        else
            refuse(http, STATUS_REQUEST_TIMEOUT);
    }
}

static void wind_down(struct http_connection *connection, bool is_final)
{
    struct http1 *http = connection->state;
    http->keeps_alive = false;
    if (http->exchange || (http->is_in_head && !is_final))
        return;
    http->is_done = true;
    http->is_in_head = false;
    if (transport_has_undelivered(&connection->transport))
        transport_flush_soon(&connection->transport);
    else
        transport_close(&connection->transport);
}

static void close_http1(struct http_connection *connection)
{
    struct http1 *http = connection->state;
    if (http->exchange)
        end_exchange(http);
    buffer_free(&http->field);
    buffer_free(&http->pipelined);
    free(http);
}

const struct http_protocol http1_protocol = {open_http1, on_received, on_drained, sweep, wind_down, close_http1};
