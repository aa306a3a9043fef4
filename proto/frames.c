#include "proto/frames.h"

struct unsent_frame {
    struct link link;
    struct buffer data;
    struct bytes head_left, data_left;
    uint8_t head[];
};

static void discard(struct unsent_frame *frame)
{
    list_remove(&frame->link);
    buffer_free(&frame->data);
    budget_free(frame);
}

static struct bytes take_front(struct bytes *bytes, uint64_t most)
{
    struct bytes front = {bytes->data, MIN(bytes->size, most)};
    if (front.size)
        *bytes = (struct bytes){bytes->data + front.size, bytes->size - front.size};
    return front;
}

/* ---- Sending */

static bool write_all(struct stream *stream, struct bytes *left)
{
    take_front(left, stream_write(stream, *left));
    return left->size == 0;
}

static void send_unsent(struct frames *frames)
{
    LIST_EACH(frame, &frames->unsent, struct unsent_frame, link) {
        if (!write_all(&frames->stream, &frame->head_left) || !write_all(&frames->stream, &frame->data_left))
            return;
        discard(frame);
    }
}

bool frames_send(struct frames *frames, const ProtobufCMessage *head, struct buffer *data)
{
    struct buffer taken = {0};
    if (data) {
        taken = *data;
        *data = (struct buffer){.budget = taken.budget};
    }
    struct frame_sizes sizes = {protobuf_c_message_get_packed_size(head), taken.size};
    struct unsent_frame *frame =
        frames->stream.set ? budget_alloc(frames->budget, sizeof *frame + sizeof sizes + sizes.head) : NULL;
    if (!frame) {
        buffer_free(&taken);
        return false;
    }
    memcpy(frame->head, &sizes, sizeof sizes);
    protobuf_c_message_pack(head, frame->head + sizeof sizes);
    frame->data = taken;
    frame->head_left = (struct bytes){frame->head, sizeof sizes + sizes.head};
    frame->data_left = buffer_bytes(&taken);
    list_append(&frames->unsent, &frame->link);
    send_unsent(frames);
    return true;
}

/* ---- Receiving */

/* Says whether the head now has at least `size` bytes. */
static bool fill_head(struct frames *frames, struct bytes *input, uint64_t size)
{
    struct bytes part = take_front(input, size - MIN(size, frames->head.size));
    buffer_append(&frames->head, part.data, part.size);
    return frames->head.size >= size;
}

static bool fill_data(struct frames *frames, struct bytes *input, uint64_t size)
{
    if (frames->data_received == 0 && size)
        buffer_reserve(&frames->data, size);
    struct bytes part = take_front(input, size - frames->data_received);
    buffer_append(&frames->data, part.data, part.size);
    frames->data_received += part.size;
    return frames->data_received == size;
}

static bool deliver(struct frames *frames)
{
    struct buffer head = frames->head, data = frames->data;
    frames->head = (struct buffer){0};
    frames->data = (struct buffer){.budget = frames->budget};
    frames->data_received = 0;
    struct bytes encoded = buffer_bytes(&head);
    take_front(&encoded, sizeof(struct frame_sizes));
    bool is_understood = frames->hooks->received(frames, encoded, &data);
    buffer_free(&head);
    buffer_free(&data);
    return is_understood;
}

/* A head is not charged, as a frame cannot be refused without it. */
static bool on_received(struct stream *stream, struct bytes input)
{
    struct frames *frames = CONTAINER_OF(stream, struct frames, stream);
    struct frame_sizes sizes;
    stream_consume(stream, input.size);
    while (stream->set && fill_head(frames, &input, sizeof sizes)) {
        memcpy(&sizes, frames->head.data, sizeof sizes);
        if (sizes.head > FRAME_HEAD_LIMIT || sizes.data > SIZE_MAX / 2)
            return false;
        if (!fill_head(frames, &input, sizeof sizes + sizes.head) || !fill_data(frames, &input, sizes.data))
            break;
        if (!deliver(frames))
            return false;
    }
    return !frames->head.failed;
}

/* ---- Opening and closing */

static void on_changed(struct stream *stream)
{
    struct frames *frames = CONTAINER_OF(stream, struct frames, stream);
    if (stream->input == STREAM_FLOWING) {
        send_unsent(frames);
        return;
    }
    frames_close(frames);
    if (frames->hooks->closed)
        frames->hooks->closed(frames);
}

static const struct stream_hooks stream_hooks = {on_received, on_changed};

static void prepare(struct frames *frames, const struct frames_hooks *hooks, struct budget *budget)
{
    *frames = (struct frames){.hooks = hooks, .budget = budget, .data.budget = budget};
    list_init(&frames->unsent);
}

bool frames_open(struct frames *frames, const struct frames_hooks *hooks, struct budget *budget, struct stream_set *set,
                 uint64_t service)
{
    prepare(frames, hooks, budget);
    return stream_open(&frames->stream, &stream_hooks, set, service, (struct bytes){0});
}

void frames_attach(struct frames *frames, const struct frames_hooks *hooks, struct budget *budget,
                   struct stream_set *set, uint32_t number)
{
    prepare(frames, hooks, budget);
    stream_attach(&frames->stream, &stream_hooks, set, number);
}

void frames_close(struct frames *frames)
{
    stream_close(&frames->stream, FAULT_UNAVAILABLE);
    LIST_EACH(frame, &frames->unsent, struct unsent_frame, link) {
        discard(frame);
    }
    buffer_free(&frames->head);
    buffer_free(&frames->data);
}
