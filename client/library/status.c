/* A call's status, as its headers and trailers give it. */
#include "client/library/status.h"

#include "proto/google/rpc/status.pb-c.h"

#include <stdio.h>
#include <stdlib.h>

void tenure_free(void *reply)
{
    protobuf_c_message_free_unpacked(reply, NULL);
}

void tenure_status_clear(struct tenure_status *status)
{
    tenure_free(status->fault);
    status->fault = NULL;
    status->code = GRPC_OK;
    status->message[0] = '\0';
}

const char *tenure_status_name(const struct tenure_status *status)
{
    return grpc_status_name(status->code);
}

bool status_set(struct tenure_status *status, enum grpc_status code, const char *format, ...)
{
    tenure_status_clear(status);
    status->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(status->message, sizeof status->message, format, arguments);
    va_end(arguments);
    return false;
}

bool status_out_of_memory(struct tenure_status *status)
{
    return status_set(status, GRPC_RESOURCE_EXHAUSTED, "the client is out of memory");
}

static void read_message(struct tenure_status *status, struct bytes value)
{
    struct buffer text = {0};
    grpc_percent_decode(&text, value);
    snprintf(status->message, sizeof status->message, "%.*s", (int)text.size, text.size ? (char *)text.data : "");
    buffer_free(&text);
}

static void read_details(struct tenure_status *status, struct bytes value)
{
    struct buffer encoded = {0};
    Google__Rpc__Status *details =
        grpc_base64_decode(&encoded, value) ? google__rpc__status__unpack(NULL, encoded.size, encoded.data) : NULL;
    for (size_t i = 0; details && i < details->n_details && !status->fault; i++) {
        const Google__Rpc__Status__Detail *detail = details->details[i];
        if (strcmp(detail->type_url, GRPC_FAULT_TYPE_URL) == 0)
            status->fault = tenure__v1__fault__unpack(NULL, detail->value.len, detail->value.data);
    }
    tenure_free(details);
    buffer_free(&encoded);
}

/* What gRPC makes of an answer from something else, such as a proxy. */
static enum grpc_status status_of_http(long http)
{
    switch (http) {
    case 400: return GRPC_INTERNAL;
    case 401: return GRPC_UNAUTHENTICATED;
    case 403: return GRPC_PERMISSION_DENIED;
    case 404: return GRPC_UNIMPLEMENTED;
    case 429:
    case 502:
    case 503:
    case 504: return GRPC_UNAVAILABLE;
    default: return GRPC_UNKNOWN;
    }
}

/* nghttp2 ends every value with a NUL. */
static long number_of(struct bytes value)
{
    char *end;
    long number = strtol((const char *)value.data, &end, 10);
    return value.size && !*end && number >= 0 && number <= INT16_MAX ? number : GRPC_UNKNOWN;
}

bool status_read_header(struct tenure_status *status, struct bytes name, struct bytes value)
{
    if (bytes_equal(name, bytes_of_string("grpc-status"))) {
        status->code = (int)number_of(value);
        return true;
    }
    if (bytes_equal(name, bytes_of_string(":status")) && number_of(value) > 200) {
        status_set(status, status_of_http(number_of(value)), "the server answered HTTP %ld", number_of(value));
        return true;
    }
    if (bytes_equal(name, bytes_of_string("grpc-message")))
        read_message(status, value);
    else if (bytes_equal(name, bytes_of_string("grpc-status-details-bin")))
        read_details(status, value);
    return false;
}
