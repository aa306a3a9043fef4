/* Where a daemon listens and a client connects: unix:PATH or HOST:PORT. */
#pragma once

#include "base/fault.h"

enum { ADDRESS_PATH_SIZE = 108, ADDRESS_HOST_SIZE = 256 };

/* Where the packaged service listens. */
#define ADDRESS_SYSTEM_SOCKET "/run/tenure/tenure.sock"

struct address {
    bool is_unix;
    char path[ADDRESS_PATH_SIZE];
    char host[ADDRESS_HOST_SIZE]; /* A name or a number, without brackets. ":PORT" gives 0.0.0.0. */
    uint16_t port;                /* 0 asks the system for a free one. */
};

struct address_text {
    char text[ADDRESS_HOST_SIZE + 16];
};

/* Where HTTP is served: http://HOST:PORT or https://HOST:PORT. */
struct http_address {
    struct address address;
    bool is_secure;
};

MUST_CHECK bool address_parse(const char *text, struct address *address, struct fault *fault);
MUST_CHECK bool address_parse_http(const char *text, struct http_address *http, struct fault *fault);
struct address_text address_format(const struct address *address);
bool address_is_loopback(const struct address *address);

/* Where this user's daemon listens unless told otherwise: $XDG_RUNTIME_DIR/tenure/tenure.sock; without that variable,
 * ADDRESS_SYSTEM_SOCKET for root and /tmp/tenure-UID/tenure.sock for others. The daemon makes the folder. */
struct address address_default(void);

/* Whether the socket's folder belongs to this user or root, and nobody else may write to it. Both ends check that of
 * the default address, since anybody could have made a folder in /tmp. */
bool address_folder_is_trusted(const struct address *address);
