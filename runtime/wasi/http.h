/* HTTP, independent of any ABI. An exchange is one message that the guest reads and one that it writes. For the request
 * that it serves, it reads the request and writes the response; for one that it makes, the other way round. As with
 * streams, nothing here waits: any change ends the call's `wait`. An exchange is valid only within its call. */
#pragma once

#include "base/http.h"
#include "runtime/wasi/stream.h"

/* What has arrived of the message that the guest reads. It points into the exchange. */
struct wasi_http_arrival {
    const struct http_head *head; /* NULL until it is there. */
    bool is_whole;                /* The end has arrived, perhaps behind bytes that `input` still has. */
    struct bytes trailers;
    enum http_error error; /* Why it will never be whole. */
};

struct wasi_http_exchange;

struct wasi_http_hooks {
    struct wasi_http_arrival (*check)(struct wasi_http_exchange *exchange);
    /* These write the other message: the head, then the body through `output`, then `finish` or `fail`. Fields are as
     * http_fields_add makes them. The daemon checks them again, and the body's length. An error means that a section is
     * too large, and has failed the message. */
    enum http_error (*send_head)(struct wasi_http_exchange *exchange, const struct http_head *head);
    enum http_error (*finish)(struct wasi_http_exchange *exchange, struct bytes trailers);
    /* Also in place of the head. Does nothing once the message has been finished. */
    void (*fail)(struct wasi_http_exchange *exchange, enum http_error error);
    /* Frees an outbound exchange, and cuts off whatever is unfinished. */
    void (*close)(struct wasi_http_exchange *exchange);
};

struct wasi_http_exchange {
    const struct wasi_http_hooks *hooks;
    struct wasi_stream input, output; /* The bodies. `output` has no room until the head has been sent. */
};
