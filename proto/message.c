/* Decoding protobuf messages that may be hostile, and building them in an arena. */
#include "proto/message.h"

#include "base/utf8.h"

#include <stdlib.h>

static bool skip(struct bytes *input, uint64_t size)
{
    if (size > input->size)
        return false;
    *input = (struct bytes){input->data + size, input->size - size};
    return true;
}

static bool is_text(struct bytes text)
{
    return !text.size || (utf8_is_valid(text) && !memchr(text.data, 0, text.size));
}

static bool read_varint(struct bytes *input, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && input->size; shift += 7) {
        uint8_t byte = input->data[0];
        skip(input, 1);
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

bool message_read_field(struct bytes *input, struct message_field *field)
{
    uint64_t key, size;
    if (!read_varint(input, &key) || key > UINT32_MAX || key >> 3 == 0)
        return false;
    *field = (struct message_field){.number = (uint32_t)(key >> 3)};
    switch (key & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: return read_varint(input, &field->varint);
    case PROTOBUF_C_WIRE_TYPE_64BIT: return skip(input, 8);
    case PROTOBUF_C_WIRE_TYPE_32BIT: return skip(input, 4);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!read_varint(input, &size))
            return false;
        field->content = (struct bytes){input->data, size};
        return skip(input, size);
    default: return false;
    }
}

struct bytes message_peek(struct bytes encoded, uint32_t field_number)
{
    struct message_field field;
    for (unsigned fields = 0; fields < MESSAGE_MAX_FIELDS && message_read_field(&encoded, &field); fields++) {
        if (field.number == field_number)
            return field.content;
    }
    return (struct bytes){0};
}

static size_t varint_size(uint64_t value)
{
    size_t size = 1;
    for (; value >= 0x80; value >>= 7)
        size++;
    return size;
}

static void append_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_append_byte(out, (uint8_t)(value | 0x80));
    buffer_append_byte(out, (uint8_t)value);
}

uint64_t message_field_size(uint32_t number, uint64_t content_size)
{
    return varint_size((uint64_t)number << 3) + varint_size(content_size) + content_size;
}

void message_append_field_head(struct buffer *out, uint32_t number, uint64_t content_size)
{
    append_varint(out, (uint64_t)number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    append_varint(out, content_size);
}

static bool fail_malformed(const ProtobufCMessageDescriptor *type, struct fault *fault)
{
    return fault_set(fault, FAULT_ARGUMENT, "the message is not a valid %s", type->name);
}

static bool check(const ProtobufCMessageDescriptor *type, struct bytes input, unsigned depth, unsigned *fields,
                  struct fault *fault)
{
    if (depth > MESSAGE_MAX_DEPTH)
        return fault_set(fault, FAULT_LIMIT, "a message nests deeper than %d", MESSAGE_MAX_DEPTH);
    while (input.size) {
        struct message_field found;
        if (!message_read_field(&input, &found))
            return fail_malformed(type, fault);
        if (++*fields > MESSAGE_MAX_FIELDS)
            return fault_set(fault, FAULT_LIMIT, "a message has more than %d fields", MESSAGE_MAX_FIELDS);
        const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(type, found.number);
        if (field && field->type == PROTOBUF_C_TYPE_STRING && !is_text(found.content))
            return fault_set(fault, FAULT_ARGUMENT, "%s.%s is not UTF-8, or holds a NUL", type->name, field->name);
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE &&
            !check(field->descriptor, found.content, depth + 1, fields, fault))
            return false;
    }
    return true;
}

/* protobuf-c allocates each string, list and submessage by itself. Here they share one block, as far as it goes. */
struct decoded {
    char *next, *end;
    bool has_overflowed;
    _Alignas(max_align_t) char message[]; /* And then the room for its parts. */
};

enum { PART_ALIGNMENT = 8, ROOM_PER_FIELD = 48, MOST_ROOM = 4 * KIB };

static void *allocate_part(void *context, size_t size)
{
    struct decoded *block = context;
    if (size >= (size_t)(block->end - block->next)) {
        block->has_overflowed = true;
        return malloc(size);
    }
    void *part = block->next;
    block->next += align_up(size, PART_ALIGNMENT);
    return part;
}

static void free_part(void *context, void *part)
{
    const struct decoded *block = context;
    if ((uintptr_t)part < (uintptr_t)block || (uintptr_t)part >= (uintptr_t)block->end)
        free(part);
}

static ProtobufCAllocator allocator_of(struct decoded *block)
{
    return (ProtobufCAllocator){allocate_part, free_part, block};
}

void *message_decode(const ProtobufCMessageDescriptor *type, struct bytes encoded, struct fault *fault)
{
    unsigned fields = 0;
    if (!check(type, encoded, 1, &fields, fault))
        return NULL;
    size_t room = MIN(encoded.size + (fields + 1) * (size_t)ROOM_PER_FIELD, (size_t)MOST_ROOM);
    size_t size = align_up(type->sizeof_message + room, PART_ALIGNMENT);
    struct decoded *block = malloc(sizeof *block + size);
    if (!block) {
        fault_out_of_memory(fault);
        return NULL;
    }
    *block = (struct decoded){block->message, block->message + size};
    ProtobufCAllocator allocator = allocator_of(block);
    void *message = protobuf_c_message_unpack(type, &allocator, encoded.size, encoded.data);
    assert(!message || message == block->message); /* It is the first that unpacking allocates. */
    if (!message) {
        free(block);
        fail_malformed(type, fault);
    }
    return message;
}

void message_free(void *message)
{
    if (!message)
        return;
    struct decoded *block = CONTAINER_OF(message, struct decoded, message);
    ProtobufCAllocator allocator = allocator_of(block);
    if (block->has_overflowed)
        protobuf_c_message_free_unpacked(message, &allocator);
    free(block);
}

void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_alloc(arena, type->sizeof_message);
    if (message)
        protobuf_c_message_init(type, message);
    return message;
}

void *message_map_add(struct arena *arena, ProtobufCMessage *message, const char *map, const char *key)
{
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(message->descriptor, map);
    if (!field)
        return NULL;
    const ProtobufCMessageDescriptor *type = field->descriptor;
    size_t *count = (size_t *)((char *)message + field->quantifier_offset);
    void ***entries = (void ***)((char *)message + field->offset);
    bool is_full = (*count & (*count - 1)) == 0; /* Room doubles at each power of two. */
    void **room = is_full ? ARENA_ARRAY(arena, void *, MAX(2 * *count, 1)) : *entries;
    char *entry = message_new(arena, type);
    if (!room || !entry)
        return NULL;
    if (is_full && *count)
        memcpy(room, *entries, *count * sizeof *room);
    *(const char **)(entry + type->fields[0].offset) = key;
    room[(*count)++] = entry;
    *entries = room;
    return entry + type->fields[1].offset;
}
