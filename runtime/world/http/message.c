#include "runtime/world/http/message.h"

#include "runtime/component/conduit.h"

enum { DEFAULT_STATUS = 200 };

/* ---- Lifetime */

/* Takes over the headers. */
static struct http_message *new_message(struct host_call *call, bool is_request, struct fields *headers)
{
    struct http_message *message = headers ? face_alloc(call, sizeof *message) : NULL;
    if (!message) {
        fields_release(headers);
        return NULL;
    }
    *message = (struct http_message){1, is_request, DEFAULT_STATUS, .headers = headers};
    const char *length = http_fields_find(buffer_bytes(&headers->section), "content-length");
    body_open(&message->body, face_wasi(call)->resources.budget,
              length ? http_parse_length(http_trim(bytes_of_string(length))) : HTTP_NO_LENGTH,
              is_request ? HTTP_ERROR_REQUEST_BODY_SIZE : HTTP_ERROR_RESPONSE_BODY_SIZE);
    return message;
}

struct http_message *http_message_new(struct host_call *call, bool is_request, struct component_value headers)
{
    return new_message(call, is_request, fields_take(call, headers));
}

struct http_message *http_message_receive(struct host_call *call, struct http_lease *lease)
{
    const struct http_head *head = lease_check(lease).head;
    struct http_message *message = new_message(call, !lease->is_outbound, fields_receive(call, head->fields));
    if (!message)
        return NULL;
    message->source = lease_retain(lease);
    message->status = (uint16_t)head->status;
    const char *parts[PART_COUNT] = {head->method, head->scheme, head->authority, head->target};
    for (int part = 0; part < PART_COUNT; part++)
        if (parts[part] && parts[part][0])
            message->parts[part] = face_copy_text(call, bytes_of_string(parts[part]));
    return message;
}

struct http_message *http_message_retain(struct http_message *message)
{
    message->references++;
    return message;
}

void http_message_release(void *object)
{
    struct http_message *message = object;
    if (!message || --message->references)
        return;
    for (int part = 0; part < PART_COUNT; part++)
        budget_free(message->parts[part]);
    struct conduit *readers[] = {message->contents, message->trailers, message->receipt};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i])
            conduit_close_reader(readers[i]);
    fields_release(message->headers);
    lease_release(message->source);
    body_close(&message->body);
    budget_free(message);
}

/* ---- Sending */

static void send_message(struct host_call *call, struct http_message *message, struct http_head head,
                         struct http_lease *lease)
{
    enum http_error error = HTTP_ERROR_CONNECTION_TERMINATED;
    head.fields = fields_to_send(call, message->headers);
    if (lease->exchange)
        error = lease->exchange->hooks->send_head(lease->exchange, &head);
    lease->has_sent_head = true;
    if (error)
        message->body.error = error;
    body_attach(call, &message->body, lease);
}

static const char *part_or(const struct http_message *request, enum request_part part, const char *fallback)
{
    return request->parts[part] ? request->parts[part] : fallback;
}

static enum http_error check_address(const struct http_head *head)
{
    if (strcmp(head->scheme, "http") != 0 && strcmp(head->scheme, "https") != 0)
        return HTTP_ERROR_PROTOCOL;
    bool is_valid =
        http_is_authority(bytes_of_string(head->authority)) && http_is_target(bytes_of_string(head->target));
    return is_valid ? HTTP_ERROR_NONE : HTTP_ERROR_REQUEST_URI_INVALID;
}

/* For the capability, 0 means that there is none. */
static int64_t timeout_of(const struct request_options *options, enum timeout_kind kind)
{
    return options->has_timeout[kind] ? (int64_t)MIN(MAX(options->timeouts[kind], 1), INT64_MAX) : 0;
}

struct http_lease *http_message_send_request(struct host_call *call, struct http_message *request,
                                             enum http_error *error)
{
    struct http_head head = {part_or(request, PART_METHOD, "GET"), part_or(request, PART_SCHEME, "https"),
                             part_or(request, PART_AUTHORITY, ""), part_or(request, PART_TARGET, "/")};
    const struct request_options *options = &request->options;
    struct http_timeouts timeouts = {timeout_of(options, TIMEOUT_CONNECT), timeout_of(options, TIMEOUT_FIRST_BYTE),
                                     timeout_of(options, TIMEOUT_BETWEEN_BYTES)};
    *error = check_address(&head);
    struct http_lease *lease = *error ? NULL : lease_open_outbound(call, &timeouts, error);
    if (lease)
        send_message(call, request, head, lease);
    else
        body_fail(&request->body, *error);
    return lease;
}

void http_message_send_response(struct host_call *call, struct http_message *response, struct http_lease *lease)
{
    if (response->body.declared_size != HTTP_NO_LENGTH) {
        const struct http_head *request = lease_check(lease).head;
        response->body.may_be_left_out =
            !http_status_has_body(response->status) || (request && strcmp(request->method, "HEAD") == 0);
    }
    send_message(call, response, (struct http_head){.status = response->status}, lease);
}

/* ---- Outcomes */

struct component_value http_error_result(struct host_call *call, enum http_error error)
{
    return host_case(call, TAG_ERR, face_bare_case(error - 1));
}

struct component_value http_trailers_result(struct host_call *call, const struct http_lease *lease)
{
    struct wasi_http_arrival arrival = lease_check(lease);
    if (arrival.error)
        return http_error_result(call, arrival.error);
    if (arrival.trailers.size == 0)
        return face_ok(call, VALUE_NONE);
    return face_ok(call, face_some(call, fields_give(call, fields_receive(call, arrival.trailers))));
}
