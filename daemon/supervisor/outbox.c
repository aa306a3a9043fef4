/* A transport's own buffer, followed by a queue of segments. */
#include "daemon/supervisor/outbox.h"

#include <unistd.h>

#define SLICE (128 * KIB)

void outbox_init(struct outbox *outbox, struct transport *transport)
{
    *outbox = (struct outbox){.transport = transport};
    list_init(&outbox->segments);
}

static struct segment *last_segment(const struct outbox *outbox)
{
    return list_is_empty(&outbox->segments) ? NULL : CONTAINER_OF(outbox->segments.previous, struct segment, link);
}

struct buffer *outbox_tail(struct outbox *outbox)
{
    struct segment *last = last_segment(outbox);
    transport_flush_soon(outbox->transport);
    return last ? &last->behind : &outbox->transport->out;
}

void outbox_add_segment(struct outbox *outbox, struct segment *segment, struct bytes bytes, void *memory)
{
    const struct segment *last = last_segment(outbox);
    *segment = (struct segment){.rest = bytes, .memory = memory, .descriptor = -1};
    if (!bytes.size) {
        budget_free(memory);
        return;
    }
    outbox->sealed += last ? last->behind.size : 0;
    list_append(&outbox->segments, &segment->link);
    transport_flush_soon(outbox->transport);
}

void outbox_add_with_descriptor(struct outbox *outbox, struct bytes message, int descriptor)
{
    struct segment *segment = budget_alloc(NULL, sizeof *segment + message.size);
    if (!segment) {
        close(descriptor);
        return;
    }
    message.data = memcpy(segment + 1, message.data, message.size);
    outbox_add_segment(outbox, segment, message, segment);
    segment->descriptor = descriptor;
}

static void give_back(struct outbox *outbox, struct segment *segment)
{
    outbox->sealed -= segment != last_segment(outbox) ? segment->behind.size : 0;
    list_remove(&segment->link);
    buffer_free(&segment->behind);
    if (segment->descriptor >= 0)
        close(segment->descriptor);
    segment->rest.size = 0;
    budget_free(segment->memory); /* The segment may lie in it. */
}

void outbox_refill(struct outbox *outbox)
{
    struct segment *segment = LIST_FRONT(&outbox->segments, struct segment, link);
    struct buffer *out = &outbox->transport->out;
    if (!segment)
        return;
    if (segment->descriptor >= 0)
        transport_attach(outbox->transport, segment->descriptor);
    segment->descriptor = -1;
    size_t size = MIN(segment->rest.size, SLICE);
    buffer_append(out, segment->rest.data, size);
    segment->rest = (struct bytes){segment->rest.data + size, segment->rest.size - size};
    if (segment->rest.size)
        return;
    buffer_append(out, segment->behind.data, segment->behind.size);
    out->failed |= segment->behind.failed;
    give_back(outbox, segment);
}

size_t outbox_backlog(const struct outbox *outbox)
{
    const struct segment *last = last_segment(outbox);
    return transport_backlog(outbox->transport) + outbox->sealed + (last ? last->behind.size : 0);
}

void outbox_clear(struct outbox *outbox)
{
    LIST_EACH(segment, &outbox->segments, struct segment, link)
        give_back(outbox, segment);
}
