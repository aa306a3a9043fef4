#include "proto/http_stream.h"

enum { LOWEST_STATUS = 200, STATUS_DIGITS = 3 };

/* An emptied body keeps its buffer up to this size. */
#define KEPT_CAPACITY (16 * KIB)

/* ---- Sending */

static void append_prefix(struct buffer *out, enum http_part kind, size_t size)
{
    uint32_t prefix = http_part_prefix(kind, size);
    if (buffer_reserve(out, sizeof prefix + size))
        buffer_append(out, &prefix, sizeof prefix);
}

void http_part_append(struct buffer *out, enum http_part kind, struct bytes content)
{
    append_prefix(out, kind, content.size);
    buffer_append(out, content.data, content.size);
}

static void append_strings(struct buffer *out, const char *const *strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_append(out, strings[i], strlen(strings[i]) + 1);
}

bool http_head_append(struct buffer *out, const struct http_head *head)
{
    const char status[] = {(char)('0' + head->status / 100), (char)('0' + head->status / 10 % 10),
                           (char)('0' + head->status % 10), 0};
    const char *strings[] = {head->method ? head->method : status, head->scheme, head->authority, head->target};
    size_t count = head->method ? COUNT_OF(strings) : 1, size = head->fields.size;
    for (size_t i = 0; i < count; i++)
        size += strlen(strings[i]) + 1;
    if (size > HTTP_HEAD_LIMIT)
        return false;
    append_prefix(out, HTTP_PART_HEAD, size);
    append_strings(out, strings, count);
    buffer_append(out, head->fields.data, head->fields.size);
    return true;
}

void http_error_append(struct buffer *out, enum http_error error)
{
    http_part_append(out, HTTP_PART_ERROR, (struct bytes){&(uint8_t){error}, 1});
}

void http_context_append(struct buffer *out, const struct http_context *context)
{
    const char *strings[] = {context->module, context->instance, context->prefix, context->client, context->protocol};
    append_strings(out, strings, COUNT_OF(strings));
}

/* ---- Checking */

static struct bytes take(struct bytes *input, size_t wanted)
{
    struct bytes front = {input->data, MIN(wanted, input->size)};
    *input = (struct bytes){input->data + front.size, input->size - front.size};
    return front;
}

static bool take_strings(struct bytes *input, const char **const *strings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *end = input->size ? memchr(input->data, 0, input->size) : NULL;
        if (!end)
            return false;
        *strings[i] = (const char *)take(input, (size_t)(end - input->data) + 1).data;
    }
    return true;
}

bool http_context_take(struct bytes *input, struct http_context *context)
{
    const char **strings[] = {&context->module, &context->instance, &context->prefix, &context->client,
                              &context->protocol};
    return take_strings(input, strings, COUNT_OF(strings));
}

static bool is_lower_case(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] >= 'A' && name.data[i] <= 'Z')
            return false;
    return true;
}

static bool is_acceptable(struct http_field field)
{
    return http_is_token(field.name) && is_lower_case(field.name) && !http_is_connection_field(field.name) &&
           http_is_field_value(field.value) && http_trim(field.value).size == field.value.size;
}

static bool check_fields(struct bytes fields, int64_t *content_length)
{
    *content_length = HTTP_NO_LENGTH;
    for (struct http_field field; http_fields_next(&fields, &field);) {
        if (!is_acceptable(field))
            return false;
        if (!http_field_is(field, "content-length"))
            continue;
        if (*content_length != HTTP_NO_LENGTH)
            return false;
        *content_length = http_parse_length(field.value);
        if (*content_length == HTTP_NO_LENGTH)
            return false;
    }
    return fields.size == 0;
}

static enum http_error parse_request_line(struct bytes *input, struct http_head *head)
{
    const char **strings[] = {&head->method, &head->scheme, &head->authority, &head->target};
    if (!take_strings(input, strings, COUNT_OF(strings)))
        return HTTP_ERROR_PROTOCOL;
    if (!http_is_token(bytes_of_string(head->method)))
        return HTTP_ERROR_REQUEST_METHOD_INVALID;
    if (strcmp(head->scheme, "http") != 0 && strcmp(head->scheme, "https") != 0)
        return HTTP_ERROR_PROTOCOL;
    bool is_valid =
        http_is_authority(bytes_of_string(head->authority)) && http_is_target(bytes_of_string(head->target));
    return is_valid ? HTTP_ERROR_NONE : HTTP_ERROR_REQUEST_URI_INVALID;
}

static enum http_error parse_status(struct bytes *input, struct http_head *head)
{
    const char *digits, **strings[] = {&digits};
    if (!take_strings(input, strings, 1) || strlen(digits) != STATUS_DIGITS)
        return HTTP_ERROR_PROTOCOL;
    int64_t status = http_parse_length(bytes_of_string(digits));
    head->status = (unsigned)status;
    return status >= LOWEST_STATUS ? HTTP_ERROR_NONE : HTTP_ERROR_PROTOCOL;
}

/* ---- Receiving */

void http_receiver_init(struct http_receiver *receiver, enum http_message_kind kind, struct budget *budget)
{
    *receiver = (struct http_receiver){
        .kind = kind, .trailers.budget = budget, .head_bytes.budget = budget, .body.budget = budget};
}

void http_receiver_free(struct http_receiver *receiver)
{
    buffer_free(&receiver->head_bytes);
    buffer_free(&receiver->body);
    buffer_free(&receiver->trailers);
    receiver->body_taken = 0;
}

void http_receiver_fail(struct http_receiver *receiver, enum http_error error)
{
    if (!http_receiver_is_over(receiver))
        receiver->error = error;
}

static enum http_error body_size_error(const struct http_receiver *receiver)
{
    return receiver->kind == HTTP_MESSAGE_REQUEST ? HTTP_ERROR_REQUEST_BODY_SIZE : HTTP_ERROR_RESPONSE_BODY_SIZE;
}

static bool has_length(const struct http_receiver *receiver)
{
    return receiver->head.content_length != HTTP_NO_LENGTH && http_receiver_has_body(receiver);
}

static enum http_error begin_part(struct http_receiver *receiver)
{
    uint32_t prefix;
    memcpy(&prefix, receiver->prefix, sizeof prefix);
    uint32_t size = receiver->part_left = prefix >> 8;
    receiver->part = (uint8_t)prefix;
    bool is_valid = false;
    switch (receiver->part) {
    case HTTP_PART_HEAD: is_valid = !receiver->has_head && size <= HTTP_HEAD_LIMIT; break;
    case HTTP_PART_END: is_valid = receiver->has_head && size <= HTTP_TRAILERS_LIMIT; break;
    case HTTP_PART_ERROR: is_valid = size == 1; break;
    case HTTP_PART_DATA:
        is_valid = receiver->has_head;
        if (is_valid && has_length(receiver) && size > (uint64_t)receiver->head.content_length - receiver->body_size)
            return body_size_error(receiver);
        break;
    }
    return is_valid ? HTTP_ERROR_NONE : HTTP_ERROR_PROTOCOL;
}

static enum http_error add_to_part(struct http_receiver *receiver, struct bytes piece)
{
    struct buffer *buffer = receiver->part == HTTP_PART_HEAD ? &receiver->head_bytes : &receiver->trailers;
    if (receiver->part == HTTP_PART_ERROR)
        return piece.data[0] && piece.data[0] <= HTTP_ERROR_INTERNAL ? piece.data[0] : HTTP_ERROR_PROTOCOL;
    if (receiver->part == HTTP_PART_DATA) {
        receiver->body_size += piece.size;
        if (!http_receiver_has_body(receiver))
            return HTTP_ERROR_NONE;
        buffer = &receiver->body;
    }
    buffer_append(buffer, piece.data, piece.size);
    return buffer->failed ? HTTP_ERROR_INTERNAL : HTTP_ERROR_NONE;
}

static enum http_error end_head(struct http_receiver *receiver)
{
    struct http_head *head = &receiver->head;
    struct bytes rest = buffer_bytes(&receiver->head_bytes);
    enum http_error error =
        receiver->kind == HTTP_MESSAGE_REQUEST ? parse_request_line(&rest, head) : parse_status(&rest, head);
    if (error)
        return error;
    head->fields = rest;
    receiver->has_head = check_fields(rest, &head->content_length);
    return receiver->has_head ? HTTP_ERROR_NONE : HTTP_ERROR_PROTOCOL;
}

static enum http_error end_message(struct http_receiver *receiver)
{
    int64_t trailing_length;
    if (!check_fields(buffer_bytes(&receiver->trailers), &trailing_length) || trailing_length != HTTP_NO_LENGTH)
        return HTTP_ERROR_PROTOCOL;
    if (has_length(receiver) && receiver->body_size != (uint64_t)receiver->head.content_length)
        return body_size_error(receiver);
    receiver->is_whole = true;
    return HTTP_ERROR_NONE;
}

static enum http_error end_part(struct http_receiver *receiver)
{
    receiver->prefix_size = 0;
    if (receiver->part == HTTP_PART_HEAD)
        return end_head(receiver);
    return receiver->part == HTTP_PART_END ? end_message(receiver) : HTTP_ERROR_NONE;
}

static enum http_error step(struct http_receiver *receiver, struct bytes *input)
{
    enum http_error error;
    if (receiver->prefix_size < HTTP_PART_PREFIX) {
        struct bytes piece = take(input, HTTP_PART_PREFIX - receiver->prefix_size);
        memcpy(receiver->prefix + receiver->prefix_size, piece.data, piece.size);
        receiver->prefix_size += (uint8_t)piece.size;
        if (receiver->prefix_size < HTTP_PART_PREFIX)
            return HTTP_ERROR_NONE;
        error = begin_part(receiver);
    } else {
        struct bytes piece = take(input, receiver->part_left);
        receiver->part_left -= (uint32_t)piece.size;
        error = add_to_part(receiver, piece);
    }
    return error || receiver->part_left ? error : end_part(receiver);
}

size_t http_receiver_feed(struct http_receiver *receiver, struct bytes input)
{
    size_t before = receiver->body.size;
    while (input.size && !http_receiver_is_over(receiver))
        receiver->error = step(receiver, &input);
    return receiver->body.size - before;
}

struct bytes http_receiver_body(const struct http_receiver *receiver)
{
    size_t size = receiver->body.size - receiver->body_taken;
    return (struct bytes){size ? receiver->body.data + receiver->body_taken : NULL, size};
}

void http_receiver_take(struct http_receiver *receiver, size_t size)
{
    struct buffer *body = &receiver->body;
    receiver->body_taken += size;
    /* Dropping what was taken moves the rest, so it waits until that is the smaller part. */
    if (receiver->body_taken < body->size - receiver->body_taken)
        return;
    buffer_drop_front(body, receiver->body_taken);
    receiver->body_taken = 0;
    if (!body->size && body->capacity > KEPT_CAPACITY)
        buffer_free(body);
}
