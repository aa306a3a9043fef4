/* HTTP messages, apart from any version of the protocol: heads, fields, their syntax, and why an exchange fails. */
#pragma once

#include "base/buffer.h"

/* wasi:http's `error-code`, in its order and without its payloads. */
#define HTTP_ERRORS(X)                                                     \
    X(DNS_TIMEOUT, "DNS-timeout")                                          \
    X(DNS, "DNS-error")                                                    \
    X(DESTINATION_NOT_FOUND, "destination-not-found")                      \
    X(DESTINATION_UNAVAILABLE, "destination-unavailable")                  \
    X(DESTINATION_IP_PROHIBITED, "destination-IP-prohibited")              \
    X(DESTINATION_IP_UNROUTABLE, "destination-IP-unroutable")              \
    X(CONNECTION_REFUSED, "connection-refused")                            \
    X(CONNECTION_TERMINATED, "connection-terminated")                      \
    X(CONNECTION_TIMEOUT, "connection-timeout")                            \
    X(CONNECTION_READ_TIMEOUT, "connection-read-timeout")                  \
    X(CONNECTION_WRITE_TIMEOUT, "connection-write-timeout")                \
    X(CONNECTION_LIMIT_REACHED, "connection-limit-reached")                \
    X(TLS_PROTOCOL, "TLS-protocol-error")                                  \
    X(TLS_CERTIFICATE, "TLS-certificate-error")                            \
    X(TLS_ALERT_RECEIVED, "TLS-alert-received")                            \
    X(REQUEST_DENIED, "HTTP-request-denied")                               \
    X(REQUEST_LENGTH_REQUIRED, "HTTP-request-length-required")             \
    X(REQUEST_BODY_SIZE, "HTTP-request-body-size")                         \
    X(REQUEST_METHOD_INVALID, "HTTP-request-method-invalid")               \
    X(REQUEST_URI_INVALID, "HTTP-request-URI-invalid")                     \
    X(REQUEST_URI_TOO_LONG, "HTTP-request-URI-too-long")                   \
    X(REQUEST_HEADER_SECTION_SIZE, "HTTP-request-header-section-size")     \
    X(REQUEST_HEADER_SIZE, "HTTP-request-header-size")                     \
    X(REQUEST_TRAILER_SECTION_SIZE, "HTTP-request-trailer-section-size")   \
    X(REQUEST_TRAILER_SIZE, "HTTP-request-trailer-size")                   \
    X(RESPONSE_INCOMPLETE, "HTTP-response-incomplete")                     \
    X(RESPONSE_HEADER_SECTION_SIZE, "HTTP-response-header-section-size")   \
    X(RESPONSE_HEADER_SIZE, "HTTP-response-header-size")                   \
    X(RESPONSE_BODY_SIZE, "HTTP-response-body-size")                       \
    X(RESPONSE_TRAILER_SECTION_SIZE, "HTTP-response-trailer-section-size") \
    X(RESPONSE_TRAILER_SIZE, "HTTP-response-trailer-size")                 \
    X(RESPONSE_TRANSFER_CODING, "HTTP-response-transfer-coding")           \
    X(RESPONSE_CONTENT_CODING, "HTTP-response-content-coding")             \
    X(RESPONSE_TIMEOUT, "HTTP-response-timeout")                           \
    X(UPGRADE_FAILED, "HTTP-upgrade-failed")                               \
    X(PROTOCOL, "HTTP-protocol-error")                                     \
    X(LOOP_DETECTED, "loop-detected")                                      \
    X(CONFIGURATION, "configuration-error")                                \
    X(INTERNAL, "internal-error")

/* One more than the index of the case in WIT. */
enum http_error {
    HTTP_ERROR_NONE,
#define X(error, name) HTTP_ERROR_##error,
    HTTP_ERRORS(X)
#undef X
};

const char *http_error_name(enum http_error error);

#define HTTP_HEAD_LIMIT (64 * KIB)
#define HTTP_TRAILERS_LIMIT (16 * KIB)
#define HTTP_NO_LENGTH (-1)

/* A section of fields is names and values in turn, each ending in a NUL. Names are in lower case. */
struct http_field {
    struct bytes name, value; /* A NUL follows each. */
};

/* A request has the strings, and a response the status. */
struct http_head {
    const char *method, *scheme, *authority;
    const char *target; /* The path and the query. */
    unsigned status;
    struct bytes fields;
    int64_t content_length; /* What the fields say, or HTTP_NO_LENGTH. Only a receiver fills it in. */
};

/* For an outbound request, in nanoseconds. 0 leaves only the call's own deadline. */
struct http_timeouts {
    int64_t connect, first_byte, between_bytes;
};

bool http_is_token(struct bytes text);
/* No control characters but tabs, so that it cannot end its line. */
bool http_is_field_value(struct bytes text);
/* A host and perhaps a port, by their characters. There is no room for a user's name. */
bool http_is_authority(struct bytes text);
/* It starts with a slash, and has no spaces, control characters or fragment. */
bool http_is_target(struct bytes text);
/* The hop-by-hop fields, and `host`, for which a head has `authority`. No guest sees or sends these. */
bool http_is_connection_field(struct bytes lower_case_name);
/* Returns HTTP_NO_LENGTH unless it is all digits. */
int64_t http_parse_length(struct bytes text);
/* Takes one byte, or one %XX, off text that is not empty. Returns -1 for a malformed escape. */
int http_take_decoded(struct bytes *text);
/* Without the spaces and tabs at both ends. */
struct bytes http_trim(struct bytes text);

static inline bool http_status_has_body(unsigned status)
{
    return status != 204 && status != 304;
}

/* Lowers the name and trims the value. False, with nothing added, if either is malformed. */
MUST_CHECK bool http_fields_add(struct buffer *fields, struct bytes name, struct bytes value);
/* The same for "NAME: VALUE", without the end of the line. */
MUST_CHECK bool http_fields_add_line(struct buffer *fields, struct bytes line);
/* Takes the next field off a section. False at its end. */
bool http_fields_next(struct bytes *fields, struct http_field *field);
/* The first value of that name, or NULL. */
const char *http_fields_find(struct bytes fields, const char *name);
/* Leaves out each field for which `drops` holds. */
void http_fields_drop(struct buffer *fields, bool (*drops)(struct http_field field, void *context), void *context);
/* Leaves out the connection's fields, and those that `connection` names. False if it names too many. */
MUST_CHECK bool http_fields_drop_hop_by_hop(struct buffer *fields);

static inline bool http_field_is(struct http_field field, const char *name)
{
    return bytes_equal(field.name, bytes_of_string(name));
}
