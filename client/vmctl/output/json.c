/* Turns any protobuf-c message into JSON, by its descriptor. */
#include "client/vmctl/output/json.h"

#include "client/vmctl/output/text.h"
#include "proto/grpc.h"
#include "proto/message.h"

#include <math.h>

static json_t *move_to_json(struct buffer *text)
{
    json_t *string = text->failed ? NULL : json_stringn(text->size ? (const char *)text->data : "", text->size);
    buffer_free(text);
    return string;
}

json_t *json_of_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    struct buffer escaped = {0};
    escape_text(&escaped, bytes_of_string(text), "");
    return move_to_json(&escaped);
}

static json_t *json_of_real(double value)
{
    return isfinite(value) ? json_real(value)
                           : json_string(isnan(value) ? "NaN"
                                         : value < 0  ? "-Infinity"
                                                      : "Infinity");
}

static json_t *json_of_item(ProtobufCType type, const void *items, size_t index)
{
    switch (type) {
    case PROTOBUF_C_TYPE_BOOL: return json_boolean(((const protobuf_c_boolean *)items)[index]);
    case PROTOBUF_C_TYPE_INT32: return json_integer(((const int32_t *)items)[index]);
    case PROTOBUF_C_TYPE_UINT32: return json_integer(((const uint32_t *)items)[index]);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64: return json_integer(((const int64_t *)items)[index]);
    case PROTOBUF_C_TYPE_FLOAT: return json_of_real(((const float *)items)[index]);
    case PROTOBUF_C_TYPE_DOUBLE: return json_of_real(((const double *)items)[index]);
    case PROTOBUF_C_TYPE_STRING: return json_of_text(((char *const *)items)[index]);
    case PROTOBUF_C_TYPE_MESSAGE: return json_of_message(((ProtobufCMessage *const *)items)[index]);
    default: UNREACHABLE();
    }
}

static const void *member_at(const void *message, size_t offset)
{
    return (const char *)message + offset;
}

static bool is_map(const ProtobufCFieldDescriptor *field)
{
    const ProtobufCMessageDescriptor *type = field->descriptor;
    return field->type == PROTOBUF_C_TYPE_MESSAGE && type->n_fields == 2 && strcmp(type->fields[0].name, "key") == 0;
}

static int add_map_entry(json_t *map, const ProtobufCMessage *entry)
{
    const ProtobufCFieldDescriptor *key = &entry->descriptor->fields[0], *value = key + 1;
    return json_object_set_new(map, *(char *const *)member_at(entry, key->offset),
                               json_of_item(value->type, member_at(entry, value->offset), 0));
}

/* Frees what lacks a part, rather than let it be printed as if whole. */
static json_t *unless_failed(json_t *value, bool has_failed)
{
    if (!has_failed)
        return value;
    json_decref(value);
    return NULL;
}

static json_t *json_of_repeated(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    size_t count = *(const size_t *)member_at(message, field->quantifier_offset);
    const void *items = *(void *const *)member_at(message, field->offset);
    json_t *all = is_map(field) ? json_object() : json_array();
    bool has_failed = false;
    for (size_t i = 0; i < count && !has_failed; i++)
        has_failed = is_map(field) ? add_map_entry(all, ((ProtobufCMessage *const *)items)[i])
                                   : json_array_append_new(all, json_of_item(field->type, items, i));
    return unless_failed(all, has_failed);
}

static int add_bytes(json_t *object, const char *name, struct bytes bytes)
{
    json_t *string = json_stringn(bytes.size ? (const char *)bytes.data : "", bytes.size);
    if (string)
        return json_object_set_new(object, name, string);
    struct buffer encoded = {0};
    grpc_base64_encode(&encoded, bytes);
    while (encoded.size % 4 && !encoded.failed)
        buffer_append_byte(&encoded, '=');
    char key[64];
    snprintf(key, sizeof key, "%s_base64", name);
    return json_object_set_new(object, key, move_to_json(&encoded));
}

/* Returns non-zero on failure, as Jansson does. */
static int add_field(json_t *object, const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    const void *member = member_at(message, field->offset);
    /* Lists are printed whole. */
    if (strcmp(field->name, "next_page_token") == 0)
        return 0;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return json_object_set_new(object, field->name, json_of_repeated(message, field));
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF &&
        *(const uint32_t *)member_at(message, field->quantifier_offset) != field->id)
        return 0;
    if (field->type == PROTOBUF_C_TYPE_MESSAGE && !*(void *const *)member)
        return 0;
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return add_bytes(object, field->name, bytes_of_field(*(const ProtobufCBinaryData *)member));
    return json_object_set_new(object, field->name, json_of_item(field->type, member, 0));
}

json_t *json_of_message(const ProtobufCMessage *message)
{
    json_t *object = json_object();
    bool has_failed = false;
    for (unsigned i = 0; i < message->descriptor->n_fields && !has_failed; i++)
        has_failed = add_field(object, message, &message->descriptor->fields[i]);
    return unless_failed(object, has_failed);
}

static void dump(FILE *file, json_t *value)
{
    json_dumpf(value, file, JSON_ENSURE_ASCII);
    fputc('\n', file);
    json_decref(value);
}

void json_print(struct cli *cli, json_t *value)
{
    if (!value)
        cli_fail(cli, "out of memory");
    dump(stdout, value);
}

bool json_handles(struct cli *cli, const ProtobufCMessage *message)
{
    if (cli->wants_json)
        json_print(cli, json_of_message(message));
    return cli->wants_json;
}

void json_print_failure(const struct tenure_status *status, const char *message)
{
    dump(stderr, json_pack("{s:{s:s*, s:o, s:o*}}", "error", "code", status ? tenure_status_name(status) : NULL,
                           "message", json_of_text(status ? status->message : message), "fault",
                           status && status->fault ? json_of_message(&status->fault->base) : NULL));
}
