/* Follows the boundaries of HTTP/2 frames. All else about them is left to nghttp2. */
#include "daemon/rpc/frame_filter.h"

#include <nghttp2/nghttp2.h>

struct frame_filter frame_filter_open(void)
{
    return (struct frame_filter){.payload_left = NGHTTP2_CLIENT_MAGIC_LEN};
}

static struct bytes take(struct bytes *input, size_t wanted)
{
    struct bytes front = {input->data, MIN(wanted, input->size)};
    *input = (struct bytes){input->data + front.size, input->size - front.size};
    return front;
}

static void begin_frame(struct frame_filter *filter)
{
    const uint8_t *header = filter->header;
    uint8_t type = header[3];
    uint32_t stream = (header[5] & 0x7f) << 24 | header[6] << 16 | header[7] << 8 | header[8];
    filter->payload_left = header[0] << 16 | header[1] << 8 | header[2];
    filter->header_size = 0;
    filter->is_dropping = type == NGHTTP2_RST_STREAM && stream > filter->last_stream;
    if (type == NGHTTP2_HEADERS)
        filter->last_stream = MAX(filter->last_stream, stream);
}

struct bytes frame_filter_next(struct frame_filter *filter, struct bytes *input)
{
    struct bytes chunk;
    if (filter->payload_left) {
        chunk = take(input, filter->payload_left);
        filter->payload_left -= chunk.size;
    } else {
        chunk = take(input, FRAME_HEADER_SIZE - filter->header_size);
        memcpy(filter->header + filter->header_size, chunk.data, chunk.size);
        filter->header_size += chunk.size;
        if (filter->header_size < FRAME_HEADER_SIZE)
            return (struct bytes){0};
        begin_frame(filter);
        chunk = (struct bytes){filter->header, FRAME_HEADER_SIZE};
    }
    return filter->is_dropping ? (struct bytes){0} : chunk;
}
