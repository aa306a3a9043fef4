/* What gRPC's and HTTP's sessions of nghttp2 have in common. Both send window updates themselves. */
#pragma once

#include "daemon/io/transport.h"

#include <nghttp2/nghttp2.h>

struct http2_setup {
    void (*set_callbacks)(nghttp2_session_callbacks *callbacks);
    void (*set_options)(nghttp2_option *options); /* May be NULL. */
    uint32_t max_streams;
    uint32_t max_header_size; /* 0 announces none. */
};

/* Returns a server's session whose settings are queued, or NULL if memory is short. */
nghttp2_session *http2_open(const struct http2_setup *setup, void *context);
/* For a transport that has drained: moves a batch of frames to it, or shuts it down if the session is over. Returns
 * nghttp2's error, or 0. */
int http2_send(nghttp2_session *session, struct transport *transport);

/* For each field that arrives, with the size of its section so far. False if the section is far too large, or has
 * grown out of all proportion to its frames: a field of kilobytes can be repeated for a byte, and each repetition
 * takes the loop's time. The callback must then fail, which ends the connection. */
MUST_CHECK bool http2_count_field(size_t *section_size, const nghttp2_frame *frame, size_t field_size);

/* The two steps of a graceful shutdown. The first GOAWAY refuses nothing, and is followed by a ping; once that is
 * answered, every request sent before the client saw it has arrived. The second refuses all later ones. */
void http2_submit_shutdown_notice(nghttp2_session *session);
void http2_submit_goaway(nghttp2_session *session);
/* For each frame that has been sent. Once a response is whole, a client that still sends is told that it can stop. */
void http2_stop_unwanted_request(nghttp2_session *session, const nghttp2_frame *frame);
