#include "daemon/http/relay.h"

static bool on_received(struct stream *stream, struct bytes bytes)
{
    struct http_relay *relay = CONTAINER_OF(stream, struct http_relay, stream);
    stream_consume(stream, bytes.size - http_receiver_feed(&relay->incoming, bytes));
    relay->changed(relay);
    return true;
}

static void on_changed(struct stream *stream)
{
    struct http_relay *relay = CONTAINER_OF(stream, struct http_relay, stream);
    http_relay_flush(relay);
    relay->changed(relay);
}

void http_relay_init(struct http_relay *relay, enum http_message_kind incoming, struct budget *budget,
                     void (*changed)(struct http_relay *relay))
{
    *relay = (struct http_relay){.changed = changed, .outgoing.budget = budget};
    http_receiver_init(&relay->incoming, incoming, budget);
}

void http_relay_attach(struct http_relay *relay, struct stream_set *set, uint32_t number)
{
    static const struct stream_hooks hooks = {on_received, on_changed};
    stream_attach(&relay->stream, &hooks, set, number);
}

void http_relay_free(struct http_relay *relay)
{
    stream_close(&relay->stream, FAULT_CANCELLED);
    http_receiver_free(&relay->incoming);
    buffer_free(&relay->outgoing);
    relay->sent = 0;
}

void http_relay_flush(struct http_relay *relay)
{
    struct buffer *outgoing = &relay->outgoing;
    if (!outgoing->size || outgoing->failed)
        return;
    struct bytes rest = {outgoing->data + relay->sent, http_relay_backlog(relay)};
    relay->sent += relay->stream.output == STREAM_CUT ? rest.size : stream_write(&relay->stream, rest);
    if (relay->sent < outgoing->size)
        return;
    buffer_free(outgoing);
    relay->sent = 0;
}

void http_relay_take(struct http_relay *relay, size_t size)
{
    http_receiver_take(&relay->incoming, size);
    if (relay->stream.set)
        stream_consume(&relay->stream, size);
}
