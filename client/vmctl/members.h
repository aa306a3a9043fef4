/* The members of a message's struct, found through its descriptor. */
#pragma once

#include <protobuf-c/protobuf-c.h>

static inline void *member_at(ProtobufCMessage *message, size_t offset)
{
    return (char *)message + offset;
}

/* NULL if the message has no such field. */
static inline void *member_named(ProtobufCMessage *message, const char *name)
{
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
    return field ? member_at(message, field->offset) : NULL;
}
