/* Gathering an upload without copying it. */
#include "daemon/service/pieces.h"

#include "daemon/rpc/rpc.h"
#include "proto/message.h"

/* About what a decoded message takes beside its contents. */
enum { MESSAGE_OVERHEAD = 128 };

static Tenure__V1__CompileRequest **messages_of(const struct pieces *pieces, size_t *count)
{
    *count = pieces->messages.size / sizeof(Tenure__V1__CompileRequest *);
    return (Tenure__V1__CompileRequest **)pieces->messages.data;
}

void pieces_init(struct pieces *pieces, struct budget *budget)
{
    *pieces = (struct pieces){.messages.budget = budget, .joined.budget = budget};
}

bool pieces_add(struct pieces *pieces, Tenure__V1__CompileRequest *message, struct fault *fault)
{
    size_t cost = protobuf_c_message_get_packed_size(&message->base) +
                  (1 + message->base.n_unknown_fields) * (size_t)MESSAGE_OVERHEAD;
    if (!buffer_reserve(&pieces->messages, sizeof message) || !budget_charge(pieces->messages.budget, cost)) {
        message_free(message);
        return rpc_fail_traffic(fault);
    }
    buffer_append(&pieces->messages, &message, sizeof message);
    pieces->charged += cost;
    pieces->size += message->source.len;
    return true;
}

static void free_messages(struct pieces *pieces)
{
    size_t count;
    Tenure__V1__CompileRequest **messages = messages_of(pieces, &count);
    for (size_t i = 0; i < count; i++)
        message_free(messages[i]);
    buffer_free(&pieces->messages);
    budget_release(pieces->messages.budget, pieces->charged);
    pieces->charged = 0;
}

bool pieces_join(struct pieces *pieces, struct fault *fault)
{
    size_t count;
    Tenure__V1__CompileRequest **messages = messages_of(pieces, &count);
    if (count == 1)
        return true;
    if (!buffer_reserve(&pieces->joined, pieces->size))
        return rpc_fail_traffic(fault);
    for (size_t i = 0; i < count; i++)
        buffer_append(&pieces->joined, messages[i]->source.data, messages[i]->source.len);
    free_messages(pieces);
    return true;
}

struct bytes pieces_bytes(const struct pieces *pieces)
{
    size_t count;
    Tenure__V1__CompileRequest **messages = messages_of(pieces, &count);
    return count ? bytes_of_field(messages[0]->source) : buffer_bytes(&pieces->joined);
}

bool pieces_hand_over(struct pieces *pieces, struct buffer *empty)
{
    struct bytes source = pieces_bytes(pieces);
    if (!pieces->joined.data) {
        buffer_append(empty, source.data, source.size);
        return !empty->failed;
    }
    empty->data = budget_realloc(empty->budget, pieces->joined.data, source.size);
    if (!empty->data)
        return false;
    empty->size = empty->capacity = source.size;
    pieces->joined = (struct buffer){0};
    return true;
}

void pieces_free(struct pieces *pieces)
{
    free_messages(pieces);
    buffer_free(&pieces->joined);
}
