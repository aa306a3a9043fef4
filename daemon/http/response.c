#include "daemon/http/response.h"

#include "config/http_status.h"

#define CALL_ID_FIELD "tenure-call-id"
/* A reader must take this much in each `stall_timeout`, or it could hold the daemon's memory with a trickle. */
#define LEAST_READING (4 * KIB)

bool response_take_continue(struct exchange *exchange)
{
    if (!exchange->expects_continue || !exchange->relay.stream.set || exchange->has_begun_response)
        return false;
    exchange->expects_continue = false;
    return !exchange->relay.incoming.is_whole;
}

/* ---- The head */

static bool is_head_ready(const struct http_receiver *response)
{
    return response->is_whole ||
           (response->has_head && http_receiver_has_body(response) && response->head.content_length != 0);
}

static struct bytes format_decimal(char text[DECIMAL_SIZE], uint64_t value)
{
    char *start = text + DECIMAL_SIZE;
    do
        *--start = (char)('0' + value % 10);
    while (value /= 10);
    return (struct bytes){(const uint8_t *)start, (size_t)(text + DECIMAL_SIZE - start)};
}

static struct bytes date_of(struct http_site *site)
{
    struct tm parts;
    time_t now = time(NULL);
    if (now != site->date_time)
        strftime(site->date, sizeof site->date, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
    site->date_time = now;
    return (struct bytes){(const uint8_t *)site->date, sizeof site->date - 1};
}

/* HTTP/1.1 can send trailers only after a body of unknown length. */
static int64_t length_of(const struct http_receiver *response)
{
    if (response->head.status == STATUS_NO_CONTENT || (response->trailers.size && http_receiver_has_body(response)))
        return HTTP_NO_LENGTH;
    if (response->is_whole && http_receiver_has_body(response))
        return (int64_t)response->body_size;
    return response->head.content_length;
}

static void add_field(struct response_head *head, const char *name, struct bytes value)
{
    head->own_fields[head->own_count++] = (struct http_field){bytes_of_string(name), value};
}

bool response_take_head(struct exchange *exchange, struct response_head *head)
{
    const struct http_receiver *response = &exchange->relay.incoming;
    if (exchange->has_begun_response || !is_head_ready(response))
        return false;
    exchange->has_begun_response = true;
    int64_t length = length_of(response);
    *head = (struct response_head){.status = response->head.status,
                                   .has_body = http_receiver_has_body(response) && length != 0,
                                   .has_length = length != HTTP_NO_LENGTH,
                                   .guest_fields = response->head.fields};
    exchange->has_ended_response = !head->has_body;
    head->status_digits = format_decimal(head->status_text, head->status);
    add_field(head, CALL_ID_FIELD, format_decimal(head->id_text, exchange->call.id));
    if (!http_fields_find(head->guest_fields, "date"))
        add_field(head, "date", date_of(exchange->site));
    if (head->has_length)
        add_field(head, "content-length", format_decimal(head->length_text, (uint64_t)length));
    return true;
}

bool response_next_field(struct response_head *head, struct http_field *field)
{
    while (http_fields_next(&head->guest_fields, field))
        if (!http_field_is(*field, "content-length") && !http_field_is(*field, CALL_ID_FIELD))
            return true;
    if (!head->own_count)
        return false;
    *field = head->own_fields[--head->own_count];
    return true;
}

/* ---- The body */

struct bytes response_body(const struct exchange *exchange)
{
    const struct http_receiver *response = &exchange->relay.incoming;
    struct bytes body = http_receiver_body(response);
    body.size -= body.size && !response->is_whole && (int64_t)response->body_size == response->head.content_length;
    return body;
}

void response_take_body(struct exchange *exchange, size_t size)
{
    exchange->progress += size;
    http_relay_take(&exchange->relay, size);
}

enum response_state response_state(struct exchange *exchange)
{
    const struct http_receiver *response = &exchange->relay.incoming;
    if (response_body(exchange).size || !http_receiver_is_over(response))
        return RESPONSE_FLOWING;
    exchange->has_ended_response = response->is_whole;
    return response->is_whole ? RESPONSE_ENDED : RESPONSE_CUT_OFF;
}

struct bytes response_trailers(const struct exchange *exchange)
{
    return buffer_bytes(&exchange->relay.incoming.trailers);
}

bool response_has_stalled(struct exchange *exchange)
{
    int64_t timeout = exchange->site->config->stall_timeout;
    bool is_unread = response_body(exchange).size || http_receiver_is_over(&exchange->relay.incoming);
    bool is_unsent = !exchange->has_whole_request && exchange_has_room(exchange);
    if (is_unread ? exchange->progress >= LEAST_READING : !is_unsent || exchange->progress) {
        exchange->progress = 0;
        exchange->stalled_time = 0;
        return false;
    }
    exchange->stalled_time += HTTP_SWEEP;
    if (!timeout || exchange->stalled_time < timeout)
        return false;
    exchange->stalled_time = 0;
    if (exchange->tenant)
        call_log(&exchange->call, exchange->tenant, "http",
                 bytes_of_string("the client stalled (see `stall_timeout`)"));
    return true;
}
