/* Filters out each RST_STREAM for a stream that the client never opened. gRPC's C core, and so grpcio, sends one when
 * a call is cancelled before its headers have left. nghttp2 would end the connection, and all calls on it. */
#pragma once

#include "base/common.h"

enum { FRAME_HEADER_SIZE = 9 };

struct frame_filter {
    uint8_t header[FRAME_HEADER_SIZE];
    size_t header_size;
    size_t payload_left;
    uint32_t last_stream;
    bool is_dropping;
};

struct frame_filter frame_filter_open(void);
/* Takes some bytes off the front of *input, and returns what is to be passed on, which may be nothing. */
struct bytes frame_filter_next(struct frame_filter *filter, struct bytes *input);
