#include "proto/stream.h"

/* Credit goes back in steps of at least this, so that small reads cost no messages. */
#define CREDIT_STEP (STREAM_WINDOW / 4)
#define LAST_NUMBER (UINT32_MAX - 2)

static enum stream_side opener_of(uint64_t number)
{
    return number % 2 ? STREAM_WORKER : STREAM_DAEMON;
}

static void send_message(struct stream_set *set, enum worker_message_type type, uint32_t number, uint64_t subject,
                         struct bytes body)
{
    struct worker_header header = {.type = type, .request = set->request, .subject = subject, .stream = number};
    set->hooks->send(set, header, body);
}

void stream_set_init(struct stream_set *set, const struct stream_set_hooks *hooks, enum stream_side side,
                     uint64_t request)
{
    *set = (struct stream_set){
        .hooks = hooks, .request = request, .side = side, .next_number = {[STREAM_DAEMON] = 0, [STREAM_WORKER] = 1}};
    list_init(&set->streams);
}

void stream_attach(struct stream *stream, const struct stream_hooks *hooks, struct stream_set *set, uint32_t number)
{
    enum stream_side opener = opener_of(number);
    *stream = (struct stream){.hooks = hooks, .set = set, .number = number, .credit = STREAM_WINDOW};
    list_append(&set->streams, &stream->link);
    set->count[opener]++;
    set->next_number[opener] = number + 2;
}

static bool has_room_for(const struct stream_set *set, uint32_t number)
{
    return set->count[opener_of(number)] < STREAM_LIMIT && number <= LAST_NUMBER;
}

bool stream_open(struct stream *stream, const struct stream_hooks *hooks, struct stream_set *set, uint64_t service,
                 struct bytes head)
{
    uint32_t number = set->next_number[set->side];
    if (!has_room_for(set, number) || head.size > STREAM_WINDOW)
        return false;
    stream_attach(stream, hooks, set, number);
    send_message(set, WORKER_STREAM_OPEN, number, service, head);
    return true;
}

size_t stream_write(struct stream *stream, struct bytes bytes)
{
    bytes.size = MIN(bytes.size, stream->credit);
    if (bytes.size) {
        stream->credit -= (uint32_t)bytes.size;
        send_message(stream->set, WORKER_STREAM_DATA, stream->number, 0, bytes);
    }
    return bytes.size;
}

void stream_end(struct stream *stream)
{
    if (stream->output != STREAM_FLOWING)
        return;
    stream->output = STREAM_ENDED;
    stream->credit = 0;
    send_message(stream->set, WORKER_STREAM_END, stream->number, 0, (struct bytes){0});
}

void stream_consume(struct stream *stream, size_t size)
{
    stream->held -= (uint32_t)size;
    stream->consumed += (uint32_t)size;
    if (stream->consumed < CREDIT_STEP || stream->input != STREAM_FLOWING)
        return;
    send_message(stream->set, WORKER_STREAM_CREDIT, stream->number, stream->consumed, (struct bytes){0});
    stream->consumed = 0;
}

static void detach(struct stream *stream, enum fault_kind cause)
{
    if (stream->input == STREAM_FLOWING)
        stream->input = STREAM_CUT;
    if (stream->output == STREAM_FLOWING)
        stream->output = STREAM_CUT;
    stream->cause = cause;
    stream->credit = 0;
    stream->set->count[opener_of(stream->number)]--;
    stream->set = NULL;
    list_remove(&stream->link);
}

void stream_close(struct stream *stream, enum fault_kind cause)
{
    if (!stream->set)
        return;
    if (stream->input == STREAM_FLOWING || stream->output == STREAM_FLOWING)
        send_message(stream->set, WORKER_STREAM_RESET, stream->number, cause, (struct bytes){0});
    detach(stream, cause);
}

static void report_change(struct stream *stream)
{
    if (stream->hooks->changed)
        stream->hooks->changed(stream);
}

void stream_set_close(struct stream_set *set, enum fault_kind cause)
{
    for (struct stream *stream; (stream = LIST_FRONT(&set->streams, struct stream, link));) {
        detach(stream, cause);
        report_change(stream);
    }
}

/* ---- Messages from the peer, which may be hostile */

static bool receive_open(struct stream_set *set, const struct worker_header *header, struct bytes head)
{
    enum stream_side opener = opener_of(header->stream);
    uint32_t number = set->next_number[opener];
    if (opener == set->side || header->stream != number || number > LAST_NUMBER || head.size > STREAM_WINDOW)
        return false;
    set->next_number[opener] = number + 2;
    enum fault_kind refusal = FAULT_LIMIT;
    if (has_room_for(set, number))
        refusal = set->hooks->opened ? set->hooks->opened(set, number, header->subject, head) : FAULT_NOT_FOUND;
    if (refusal != FAULT_NONE)
        send_message(set, WORKER_STREAM_RESET, number, refusal, (struct bytes){0});
    return true;
}

static bool receive_data(struct stream *stream, struct bytes bytes)
{
    size_t room = STREAM_WINDOW - stream->held - stream->consumed;
    if (stream->input != STREAM_FLOWING || bytes.size == 0 || bytes.size > room)
        return false;
    stream->held += (uint32_t)bytes.size;
    return stream->hooks->received(stream, bytes);
}

static bool receive_credit(struct stream *stream, uint64_t size)
{
    if (stream->output != STREAM_FLOWING)
        return true; /* It has crossed our END. */
    if (size > STREAM_WINDOW - stream->credit)
        return false;
    stream->credit += (uint32_t)size;
    report_change(stream);
    return true;
}

static bool receive_end(struct stream *stream)
{
    if (stream->input != STREAM_FLOWING)
        return false;
    stream->input = STREAM_ENDED;
    report_change(stream);
    return true;
}

static bool receive_reset(struct stream *stream, uint64_t cause)
{
    if (cause == FAULT_NONE || cause >= FAULT_KIND_COUNT)
        return false;
    detach(stream, (enum fault_kind)cause);
    report_change(stream);
    return true;
}

static struct stream *find(const struct stream_set *set, uint64_t number)
{
    LIST_EACH(stream, &set->streams, struct stream, link) {
        if (stream->number == number)
            return stream;
    }
    return NULL;
}

bool stream_set_receive(struct stream_set *set, const struct worker_header *header, struct bytes body)
{
    if (header->type == WORKER_STREAM_OPEN)
        return receive_open(set, header, body);
    struct stream *stream = find(set, header->stream);
    if (!stream) /* The message may have crossed our RESET, if there ever was such a stream. */
        return header->stream < set->next_number[opener_of(header->stream)];
    switch (header->type) {
    case WORKER_STREAM_DATA: return receive_data(stream, body);
    case WORKER_STREAM_CREDIT: return receive_credit(stream, header->subject);
    case WORKER_STREAM_END: return receive_end(stream);
    case WORKER_STREAM_RESET: return receive_reset(stream, header->subject);
    default: return false;
    }
}
