/* The daemon's end of a stream that carries one HTTP message each way, in the parts of proto/http_stream.h. */
#pragma once

#include "proto/http_stream.h"
#include "proto/stream.h"

struct http_relay {
    struct stream stream;
    void (*changed)(struct http_relay *relay); /* Either way has moved on. It may free the relay. */
    struct http_receiver incoming;
    struct buffer outgoing; /* Append parts here, and then flush. */
    size_t sent;
};

/* `budget` pays for what waits, both ways. */
void http_relay_init(struct http_relay *relay, enum http_message_kind incoming, struct budget *budget,
                     void (*changed)(struct http_relay *relay));
void http_relay_attach(struct http_relay *relay, struct stream_set *set, uint32_t number);
/* Closes the stream too. */
void http_relay_free(struct http_relay *relay);

/* Sends what there is credit for. Once the stream has been cut off, it discards instead. */
void http_relay_flush(struct http_relay *relay);
/* Takes some of the incoming body, and lets the worker send as much more. */
void http_relay_take(struct http_relay *relay, size_t size);

static inline size_t http_relay_backlog(const struct http_relay *relay)
{
    return relay->outgoing.size - relay->sent;
}
