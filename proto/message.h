/* Decoding protobuf messages that may be hostile, and building them in an arena. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#include <protobuf-c/protobuf-c.h>

enum { MESSAGE_MAX_DEPTH = 16, MESSAGE_MAX_FIELDS = 1 << 16 };

/* protobuf-c's unpacking, after the checks that it leaves out: strings are UTF-8 without NULs, and neither nesting nor
 * the number of fields passes the limits above. Returns a message for message_free, or NULL. */
void *message_decode(const ProtobufCMessageDescriptor *type, struct bytes encoded, struct fault *fault);
void message_free(void *message);

/* The content of a bytes or string field, found without decoding the rest. Empty if it is absent. */
struct bytes message_peek(struct bytes encoded, uint32_t field_number);

/* For messages that are too large to copy. */
struct message_field {
    uint32_t number;
    uint64_t varint;      /* 0 unless the field is one. */
    struct bytes content; /* Empty unless the field has a length. */
};

/* Steps over one field. False at the end, or if it is malformed. */
MUST_CHECK bool message_read_field(struct bytes *input, struct message_field *field);
/* For a field that has a length: its whole size, and what comes before its content. */
uint64_t message_field_size(uint32_t number, uint64_t content_size);
void message_append_field_head(struct buffer *out, uint32_t number, uint64_t content_size);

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
