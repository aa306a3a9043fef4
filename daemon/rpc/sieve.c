/* Follows the boundaries of HTTP/2 frames. All else about them is left to nghttp2. */
#include "daemon/rpc/sieve.h"

#include <nghttp2/nghttp2.h>

struct sieve sieve_open(void)
{
    return (struct sieve){.payload_left = NGHTTP2_CLIENT_MAGIC_LEN};
}

static struct bytes take(struct bytes *input, size_t wanted)
{
    struct bytes front = {input->data, MIN(wanted, input->size)};
    *input = (struct bytes){input->data + front.size, input->size - front.size};
    return front;
}

static void begin_frame(struct sieve *sieve)
{
    const uint8_t *header = sieve->header;
    uint8_t type = header[3];
    uint32_t stream = (header[5] & 0x7f) << 24 | header[6] << 16 | header[7] << 8 | header[8];
    sieve->payload_left = header[0] << 16 | header[1] << 8 | header[2];
    sieve->header_size = 0;
    sieve->is_dropping = type == NGHTTP2_RST_STREAM && stream > sieve->last_stream;
    if (type == NGHTTP2_HEADERS)
        sieve->last_stream = MAX(sieve->last_stream, stream);
}

struct bytes sieve_next(struct sieve *sieve, struct bytes *input)
{
    struct bytes piece;
    if (sieve->payload_left) {
        piece = take(input, sieve->payload_left);
        sieve->payload_left -= piece.size;
    } else {
        piece = take(input, FRAME_HEADER_SIZE - sieve->header_size);
        memcpy(sieve->header + sieve->header_size, piece.data, piece.size);
        sieve->header_size += piece.size;
        if (sieve->header_size < FRAME_HEADER_SIZE)
            return (struct bytes){0};
        begin_frame(sieve);
        piece = (struct bytes){sieve->header, FRAME_HEADER_SIZE};
    }
    return sieve->is_dropping ? (struct bytes){0} : piece;
}
