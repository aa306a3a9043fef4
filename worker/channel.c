/* Buffered reading and writing of a worker's messages. */
#include "worker/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Reads start small, since an idle worker keeps its buffer, and double while they come back full. */
#define FIRST_READ_SIZE (2 * KIB)
#define READ_SIZE (16 * KIB)
/* A buffer that has grown past this is freed once it is empty. */
#define KEPT_CAPACITY (32 * KIB)

void channel_open(struct channel *channel, int socket)
{
    *channel = (struct channel){.socket = socket,
                                .read_size = FIRST_READ_SIZE,
                                .descriptor = -1,
                                .write_lock = PTHREAD_MUTEX_INITIALIZER,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
}

static void shrink_if_empty(struct buffer *buffer)
{
    if (buffer->size == 0 && buffer->capacity > KEPT_CAPACITY)
        buffer_free(buffer);
}

/* A large message is read up to its end and no further, so that it has the buffer to itself. */
static size_t bytes_wanted(const struct channel *channel)
{
    const struct buffer *input = &channel->input;
    struct worker_header header;
    if (worker_header_peek(buffer_bytes(input), &header) && header.size > READ_SIZE)
        return sizeof header + header.size - input->size;
    return channel->read_size;
}

static ssize_t read_with_descriptor(struct channel *channel, struct iovec room)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr packet = {
        .msg_iov = &room, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    ssize_t size = recvmsg(channel->socket, &packet, 0);
    if (size <= 0 || !(packet.msg_controllen || packet.msg_flags & MSG_CTRUNC))
        return size;
    int descriptor = -1;
    if (packet.msg_controllen >= CMSG_LEN(sizeof descriptor))
        memcpy(&descriptor, CMSG_DATA(CMSG_FIRSTHDR(&packet)), sizeof descriptor);
    assert(channel->descriptor_count < COUNT_OF(channel->descriptors));
    channel->descriptors[channel->descriptor_count++] = descriptor;
    return size;
}

int channel_take_descriptor(struct channel *channel)
{
    int descriptor = channel->descriptor;
    channel->descriptor = -1;
    return descriptor;
}

static void advance_descriptors(struct channel *channel)
{
    channel->descriptor = channel->descriptors[0];
    channel->descriptors[0] = channel->descriptors[1];
    channel->descriptor_count--;
}

/* A thread that sleeps in a read of a Unix socket is also woken each time the peer takes what was sent. One that
 * sleeps here is not, which spares the daemon a wake-up for every reply. */
static void await_input(const struct channel *channel)
{
    ppoll(&(struct pollfd){.fd = channel->socket, .events = POLLIN}, 1, NULL, NULL);
}

void channel_receive(struct channel *channel)
{
    buffer_drop_front(&channel->input, channel->consumed);
    channel->consumed = 0;
    shrink_if_empty(&channel->input);
    size_t wanted = bytes_wanted(channel);
    uint8_t *room = buffer_reserve(&channel->input, wanted);
    if (!room)
        _exit(EXIT_FAILURE);
    await_input(channel);
    ssize_t size = read_with_descriptor(channel, (struct iovec){room, wanted});
    if (size == (ssize_t)wanted)
        channel->read_size = MIN(2 * channel->read_size, READ_SIZE);
    if (size > 0)
        channel->input.size += (size_t)size;
    else if (size == 0 || errno != EINTR)
        _exit(EXIT_SUCCESS);
}

bool channel_next(struct channel *channel, struct worker_header *header, struct bytes *body)
{
    if (channel->descriptor >= 0)
        close(channel_take_descriptor(channel));
    if (channel->consumed == channel->input.size)
        return false;
    struct bytes rest = {channel->input.data + channel->consumed, channel->input.size - channel->consumed};
    if (!worker_message_take(&rest, header, body))
        return false;
    channel->consumed = channel->input.size - rest.size;
    if ((header->type == WORKER_LOAD_CACHED || header->type == WORKER_CACHED) && channel->descriptor_count)
        advance_descriptors(channel);
    return true;
}

static void *hand_over_input(struct channel *channel, struct budget *budget, struct bytes *body)
{
    uint8_t *memory = budget_realloc(budget, channel->input.data, channel->input.size);
    if (!memory)
        return NULL;
    body->data = memory + sizeof(struct worker_header);
    channel->input = (struct buffer){0};
    channel->consumed = 0;
    channel->read_size = FIRST_READ_SIZE;
    return memory;
}

void *channel_keep(struct channel *channel, struct budget *budget, struct bytes *body)
{
    if (body->size > READ_SIZE && channel->input.size == sizeof(struct worker_header) + body->size)
        return hand_over_input(channel, budget, body);
    uint8_t *memory = budget_realloc(budget, NULL, body->size);
    if (memory)
        body->data = memcpy(memory, body->data, body->size);
    return memory;
}

void channel_send(struct channel *channel, struct worker_header header, struct bytes body)
{
    pthread_mutex_lock(&channel->lock);
    worker_message_append(&channel->output, header, body);
    if (channel->output.failed)
        _exit(EXIT_FAILURE);
    pthread_mutex_unlock(&channel->lock);
}

static void write_all(int socket, struct buffer *buffer)
{
    for (size_t done = 0; done < buffer->size;) {
        ssize_t size = write(socket, buffer->data + done, buffer->size - done);
        if (size >= 0)
            done += (size_t)size;
        else if (errno != EINTR)
            _exit(EXIT_SUCCESS);
    }
    buffer->size = 0;
    shrink_if_empty(buffer);
}

/* Each caller writes one batch at most, so none is kept here by what other threads go on sending. */
void channel_flush(struct channel *channel)
{
    if (channel_backlog(channel) == 0)
        return;
    pthread_mutex_lock(&channel->write_lock);
    pthread_mutex_lock(&channel->lock);
    struct buffer batch = channel->output;
    channel->output = channel->spare;
    pthread_mutex_unlock(&channel->lock);
    write_all(channel->socket, &batch);
    channel->spare = batch;
    pthread_mutex_unlock(&channel->write_lock);
}

size_t channel_backlog(struct channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    size_t size = channel->output.size;
    pthread_mutex_unlock(&channel->lock);
    return size;
}

void channel_encode(struct buffer *body, const ProtobufCMessage *message)
{
    uint8_t *room = buffer_reserve(body, protobuf_c_message_get_packed_size(message));
    if (room)
        body->size += protobuf_c_message_pack(message, room);
}
