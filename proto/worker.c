/* Framing of the messages between the daemon and a worker. */
#include "proto/worker.h"

void worker_message_append(struct buffer *out, struct worker_header header, struct bytes body)
{
    header.size = (uint32_t)body.size;
    if (!buffer_reserve(out, sizeof header + body.size))
        return;
    buffer_append(out, &header, sizeof header);
    buffer_append(out, body.data, body.size);
}

bool worker_header_peek(struct bytes input, struct worker_header *header)
{
    if (input.size < sizeof *header)
        return false;
    memcpy(header, input.data, sizeof *header);
    return true;
}

bool worker_message_take(struct bytes *input, struct worker_header *header, struct bytes *body)
{
    if (!worker_header_peek(*input, header) || input->size - sizeof *header < header->size)
        return false;
    *body = (struct bytes){input->data + sizeof *header, header->size};
    *input = (struct bytes){body->data + body->size, input->size - sizeof *header - body->size};
    return true;
}

bool worker_failure_parse(const struct worker_header *header, struct bytes body, struct worker_failure *failure)
{
    if (header->subject == FAULT_NONE || header->subject >= FAULT_KIND_COUNT || body.size == 0)
        return false;
    const uint8_t *end = memchr(body.data, 0, MIN(body.size, (size_t)FAULT_MESSAGE_SIZE));
    if (!end)
        return false;
    *failure = (struct worker_failure){
        .kind = (enum fault_kind)header->subject,
        .message = (const char *)body.data,
        .details = {end + 1, body.size - (size_t)(end + 1 - body.data)},
    };
    return true;
}
