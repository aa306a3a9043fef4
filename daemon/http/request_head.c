#include "daemon/http/request_head.h"

#include "config/http_status.h"
#include "config/route.h"
#include "daemon/http/forwarded.h"

#include <strings.h>

/* An idle connection keeps buffers up to this size. */
#define KEPT_CAPACITY (2 * KIB)

/* ---- Collecting */

static void empty(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY || buffer->failed)
        buffer_free(buffer);
    buffer->size = 0;
}

void request_head_clear(struct request_head *head)
{
    *head->method = *head->authority = 0;
    head->field_count = head->refusal = 0;
    empty(&head->target);
    empty(&head->fields);
    empty(&head->normal_target);
}

void request_head_free(struct request_head *head)
{
    buffer_free(&head->target);
    buffer_free(&head->fields);
    buffer_free(&head->normal_target);
}

void request_head_refuse(struct request_head *head, unsigned status)
{
    if (!head->refusal)
        head->refusal = status;
}

static bool copy_text(char *to, size_t room, struct bytes text)
{
    if (text.size >= room)
        return false;
    memcpy(to, text.data, text.size);
    to[text.size] = 0;
    return true;
}

void request_head_set_method(struct request_head *head, struct bytes method)
{
    if (!http_is_token(method) || !copy_text(head->method, sizeof head->method, method) ||
        strcmp(head->method, "CONNECT") == 0)
        request_head_refuse(head, STATUS_NOT_IMPLEMENTED);
}

void request_head_set_authority(struct request_head *head, struct bytes authority)
{
    if (!http_is_authority(authority) || !copy_text(head->authority, sizeof head->authority, authority))
        request_head_refuse(head, STATUS_BAD_REQUEST);
}

void request_head_add_to_target(struct request_head *head, struct bytes piece)
{
    if (head->target.size + piece.size > REQUEST_TARGET_LIMIT)
        request_head_refuse(head, STATUS_URI_TOO_LONG);
    else
        buffer_append(&head->target, piece.data, piece.size);
}

void request_head_add_field(struct request_head *head, struct bytes name, struct bytes value)
{
    size_t size = head->target.size + head->fields.size + name.size + value.size;
    if (++head->field_count > REQUEST_FIELD_LIMIT || size > REQUEST_HEAD_LIMIT)
        request_head_refuse(head, STATUS_FIELDS_TOO_LARGE);
    else if (!http_fields_add(&head->fields, name, value))
        request_head_refuse(head, STATUS_BAD_REQUEST);
}

/* ---- Checking */

static void take_host(struct request_head *head, struct bytes host, bool is_first)
{
    if (!is_first || (*head->authority && strcasecmp(head->authority, (const char *)host.data) != 0))
        request_head_refuse(head, STATUS_BAD_REQUEST);
    request_head_set_authority(head, host);
}

static void take_length(struct request_head *head, struct bytes text, int64_t *length)
{
    bool is_first = *length == HTTP_NO_LENGTH;
    *length = http_parse_length(text);
    if (!is_first || *length == HTTP_NO_LENGTH)
        request_head_refuse(head, STATUS_BAD_REQUEST);
}

static void read_fields(struct request_head *head, struct checked_request *request)
{
    unsigned hosts = 0;
    struct bytes rest = buffer_bytes(&head->fields);
    for (struct http_field field; http_fields_next(&rest, &field);) {
        if (http_field_is(field, "host")) {
            take_host(head, field.value, hosts++ == 0);
        } else if (http_field_is(field, "content-length")) {
            take_length(head, field.value, &request->head.content_length);
        } else if (http_field_is(field, "expect")) {
            request->expects_continue = strcmp(head->protocol, "HTTP/1.0") != 0;
            if (strcasecmp((const char *)field.value.data, "100-continue") != 0)
                request_head_refuse(head, STATUS_EXPECTATION_FAILED);
        }
    }
}

/* In HTTP/1, a target in absolute form names the host, whatever `host` says. Returns the rest. */
static struct bytes take_origin(struct request_head *head, const char *target)
{
    size_t scheme = strncasecmp(target, "http://", 7) == 0 ? 7 : strncasecmp(target, "https://", 8) == 0 ? 8 : 0;
    size_t size = scheme ? strcspn(target + scheme, "/") : 0;
    if (scheme)
        request_head_set_authority(head, (struct bytes){(const uint8_t *)target + scheme, size});
    return bytes_of_string(scheme && !target[scheme + size] ? "/" : target + scheme + size);
}

static bool normalize_target(struct request_head *head, struct checked_request *request)
{
    struct buffer *normal = &head->normal_target;
    const char *text = (const char *)head->target.data;
    struct bytes target = strcmp(head->protocol, "HTTP/2.0") == 0 ? bytes_of_string(text) : take_origin(head, text);
    if (!http_is_target(target))
        return false;
    size_t path_size = strcspn((const char *)target.data, "?");
    if (!route_normalize_path(normal, (struct bytes){target.data, path_size}))
        return false;
    request->path.size = normal->size;
    buffer_append(normal, target.data + path_size, target.size - path_size + 1);
    request->path.data = normal->data;
    request->head.target = (const char *)normal->data;
    return true;
}

static bool is_withheld(struct http_field field, void *is_from_proxy)
{
    return http_field_is(field, "expect") || forwarded_is_withheld(field, *(bool *)is_from_proxy);
}

static bool prepare_fields(struct request_head *head, const struct http_peer *peer, const char *trusted_proxies,
                           struct checked_request *request)
{
    struct buffer *fields = &head->fields;
    bool is_from_proxy = ip_is_in(&peer->address, trusted_proxies), is_secure = peer->is_secure;
    request->client = peer->text;
    if (is_from_proxy)
        forwarded_read(buffer_bytes(fields), trusted_proxies, &request->client, &is_secure);
    request->head.scheme = is_secure ? "https" : "http";
    if (!http_fields_drop_hop_by_hop(fields))
        return false;
    http_fields_drop(fields, is_withheld, &is_from_proxy);
    forwarded_append(fields, &request->client);
    request->head.fields = buffer_bytes(fields);
    return true;
}

unsigned request_head_check(struct request_head *head, const struct http_peer *peer, const char *trusted_proxies,
                            struct checked_request *request)
{
    request->head = (struct http_head){head->method, .authority = head->authority, .content_length = HTTP_NO_LENGTH};
    request->expects_continue = false;
    buffer_append_byte(&head->target, 0);
    if (head->target.failed || head->fields.failed)
        return STATUS_UNAVAILABLE;
    read_fields(head, request);
    if (head->refusal)
        return head->refusal;
    if (!normalize_target(head, request) || !host_parse(bytes_of_string(head->authority), &request->host))
        return STATUS_BAD_REQUEST;
    if (!prepare_fields(head, peer, trusted_proxies, request))
        return STATUS_BAD_REQUEST;
    return head->normal_target.failed || head->fields.failed ? STATUS_UNAVAILABLE : head->refusal;
}

static bool is_withheld_trailer(struct http_field field, void *unused)
{
    (void)unused;
    return http_is_connection_field(field.name) || http_field_is(field, "content-length") ||
           forwarded_is_withheld(field, false);
}

unsigned request_head_check_trailers(struct request_head *head)
{
    http_fields_drop(&head->fields, is_withheld_trailer, NULL);
    if (head->fields.size > HTTP_TRAILERS_LIMIT)
        return STATUS_FIELDS_TOO_LARGE;
    return head->fields.failed ? STATUS_UNAVAILABLE : head->refusal;
}
