/* Gathering an upload without copying it. */
#include "daemon/service/chunks.h"

#include "base/pages.h"
#include "daemon/base/traffic.h"
#include "proto/message.h"

/* About what a decoded message takes beside its contents. */
enum { MESSAGE_OVERHEAD = 128 };

static Tenure__V1__CompileRequest **messages_of(const struct chunks *chunks, size_t *count)
{
    *count = chunks->messages.size / sizeof(Tenure__V1__CompileRequest *);
    return (Tenure__V1__CompileRequest **)chunks->messages.data;
}

void chunks_init(struct chunks *chunks, struct budget *budget)
{
    *chunks = (struct chunks){.messages.budget = budget, .joined.budget = budget};
}

bool chunks_add(struct chunks *chunks, Tenure__V1__CompileRequest *message, struct fault *fault)
{
    size_t cost = protobuf_c_message_get_packed_size(&message->base) +
                  (1 + message->base.n_unknown_fields) * (size_t)MESSAGE_OVERHEAD;
    if (!buffer_reserve(&chunks->messages, sizeof message) || !budget_charge(chunks->messages.budget, cost)) {
        message_free(message);
        return traffic_fail(fault);
    }
    buffer_append(&chunks->messages, &message, sizeof message);
    chunks->charged += cost;
    chunks->size += message->source.len + message->files.len;
    chunks->files_size += message->files.len;
    return true;
}

static void free_messages(struct chunks *chunks)
{
    size_t count;
    Tenure__V1__CompileRequest **messages = messages_of(chunks, &count);
    for (size_t i = 0; i < count; i++)
        message_free(messages[i]);
    buffer_free(&chunks->messages);
    budget_release(chunks->messages.budget, chunks->charged);
    chunks->charged = 0;
}

/* Freeing would not give the pages back soon enough to keep the upload from being in memory twice. */
static void move_piece(struct chunks *chunks, struct bytes piece)
{
    buffer_append(&chunks->joined, piece.data, piece.size);
    discard_pages_within(piece);
}

bool chunks_join(struct chunks *chunks, struct fault *fault)
{
    size_t count;
    Tenure__V1__CompileRequest **messages = messages_of(chunks, &count);
    if (count == 1 && !chunks->files_size)
        return true;
    if (!buffer_reserve(&chunks->joined, chunks->size))
        return traffic_fail(fault);
    for (size_t i = 0; i < count; i++)
        move_piece(chunks, bytes_of_field(messages[i]->source));
    for (size_t i = 0; i < count; i++)
        move_piece(chunks, bytes_of_field(messages[i]->files));
    free_messages(chunks);
    return true;
}

struct bytes chunks_bytes(const struct chunks *chunks)
{
    size_t count;
    Tenure__V1__CompileRequest **messages = messages_of(chunks, &count);
    return count ? bytes_of_field(messages[0]->source) : buffer_bytes(&chunks->joined);
}

struct module_bytes *chunks_take(struct chunks *chunks)
{
    if (chunks->joined.data)
        return module_bytes_take(&chunks->joined);
    struct bytes source = chunks_bytes(chunks);
    struct buffer copy = {0};
    buffer_append(&copy, source.data, source.size);
    struct module_bytes *taken = copy.failed ? NULL : module_bytes_take(&copy);
    buffer_free(&copy);
    return taken;
}

void chunks_free(struct chunks *chunks)
{
    free_messages(chunks);
    buffer_free(&chunks->joined);
}
