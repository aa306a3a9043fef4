/* The request headers that the daemon reads. All others are ignored. */
#pragma once

#include "base/common.h"

#define REQUEST_HEADERS(X)          \
    X(METHOD, ":method")            \
    X(PATH, ":path")                \
    X(CONTENT_TYPE, "content-type") \
    X(TIMEOUT, "grpc-timeout")      \
    X(ENCODING, "grpc-encoding")    \
    X(TENANT, "x-tenant")           \
    X(AUTHORIZATION, "authorization")

enum request_header {
#define X(header, name) HEADER_##header,
    REQUEST_HEADERS(X)
#undef X
        HEADER_COUNT
};

enum { HEADER_VALUE_SIZE = 272 };

/* HTTP/2 sends one header block at a time, so a connection needs only one of these. */
struct header_block {
    char values[HEADER_COUNT][HEADER_VALUE_SIZE]; /* An absent one is empty. */
    unsigned seen;                                /* A bit for each. */
    const char *bad_header;                       /* The name of one that is repeated or too long, or holds a NUL. */
};

void headers_clear(struct header_block *headers);
void headers_add(struct header_block *headers, struct bytes name, struct bytes value);
