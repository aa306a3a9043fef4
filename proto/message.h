/* Decoding protobuf messages that may be hostile, and building them in an arena. */
#pragma once

#include "base/arena.h"

#include <protobuf-c/protobuf-c.h>

enum { MESSAGE_MAX_DEPTH = 16, MESSAGE_MAX_FIELDS = 1 << 16 };

/* protobuf-c's unpacking, after the checks that it leaves out: strings are UTF-8 without NULs, and neither nesting nor
 * the number of fields passes the limits above. Returns a message for message_free, or NULL. */
void *message_decode(const ProtobufCMessageDescriptor *type, struct bytes encoded, struct fault *fault);
void message_free(void *message);

/* The content of a bytes or string field, found without decoding the rest. Empty if it is absent. */
struct bytes message_peek(struct bytes encoded, uint32_t field_number);

/* An empty message in an arena, or NULL as arena_alloc gives it. */
void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type);

/* Adds an entry to the field `map` of `message`, a map from strings. Returns where its value goes, or NULL if memory
 * or the field is missing. `key` is not copied. */
void *message_map_add(struct arena *arena, ProtobufCMessage *message, const char *map, const char *key);

static inline struct bytes bytes_of_field(ProtobufCBinaryData field)
{
    return (struct bytes){field.data, field.len};
}

static inline ProtobufCBinaryData field_of_bytes(struct bytes bytes)
{
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}
