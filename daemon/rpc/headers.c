/* Collects a request's headers. */
#include "daemon/rpc/headers.h"

void headers_clear(struct header_block *headers)
{
    for (size_t i = 0; i < HEADER_COUNT; i++)
        headers->values[i][0] = 0;
    headers->seen = 0;
    headers->bad_header = NULL;
}

void headers_add(struct header_block *headers, struct bytes name, struct bytes value)
{
    static const struct bytes names[] = {
#define X(header, text) {(const uint8_t *)(text), sizeof(text) - 1},
        REQUEST_HEADERS(X)
#undef X
    };
    for (size_t i = 0; i < HEADER_COUNT; i++) {
        if (!bytes_equal(names[i], name))
            continue;
        /* A proxy and the daemon must not be able to disagree on which of two tenants was meant. */
        if (headers->seen & 1U << i || value.size >= HEADER_VALUE_SIZE || memchr(value.data, 0, value.size))
            headers->bad_header = (const char *)names[i].data;
        else
            *(char *)mempcpy(headers->values[i], value.data, value.size) = 0;
        headers->seen |= 1U << i;
        return;
    }
}
