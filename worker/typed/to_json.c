/* Writes a value as JSON. It builds no document, so a large result costs only its text. */
#include "base/real.h"
#include "base/utf8.h"
#include "worker/typed/json.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <resolv.h>

/* Past this, readers that keep numbers as doubles would round. */
#define LARGEST_PLAIN_INTEGER (UINT64_C(1) << 53)

struct writer {
    struct buffer *out;
    size_t limit;
};

static void write_text(struct writer *writer, const char *text)
{
    buffer_append(writer->out, text, strlen(text));
}

static bool is_full(const struct writer *writer)
{
    return writer->out->failed || writer->out->size > writer->limit;
}

static int append(const char *text, size_t size, void *out)
{
    buffer_append(out, text, size);
    return 0;
}

static void write_string(struct writer *writer, struct bytes text)
{
    json_t *string = json_stringn_nocheck(text.size ? (const char *)text.data : "", text.size);
    writer->out->failed |= json_dump_callback(string, append, writer->out, JSON_ENCODE_ANY) != 0;
    json_decref(string);
}

/* A name in WIT has nothing to escape. */
static void write_name(struct writer *writer, struct bytes name)
{
    write_text(writer, "\"");
    buffer_append(writer->out, name.data, name.size);
    write_text(writer, "\"");
}

static void write_base64(struct writer *writer, struct bytes bytes)
{
    size_t size = (bytes.size + 2) / 3 * 4;
    write_text(writer, "\"");
    char *room = (char *)buffer_reserve(writer->out, size + 1);
    if (room)
        writer->out->size += (size_t)b64_ntop(bytes.data, bytes.size, room, size + 1);
    write_text(writer, "\"");
}

static void write_integer(struct writer *writer, struct component_value value, const struct component_type *type)
{
    bool is_negative = type_is_signed(type) && value.signed_number < 0;
    uint64_t magnitude = is_negative ? -value.number : value.number;
    const char *quote = magnitude > LARGEST_PLAIN_INTEGER ? "\"" : "";
    buffer_printf(writer->out, "%s%s%" PRIu64 "%s", quote, is_negative ? "-" : "", magnitude, quote);
}

void json_format_real(struct buffer *out, double real, bool is_single)
{
    if (isfinite(real))
        real_format(out, real, is_single);
    else
        buffer_printf(out, "\"%s\"", isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
}

static void write_flags(struct writer *writer, uint64_t bits, const struct component_type *type)
{
    write_text(writer, "[");
    for (uint32_t i = 0, written = 0; i < type->count; i++) {
        if (!(bits >> i & 1))
            continue;
        write_text(writer, written++ ? "," : "");
        write_name(writer, type->members[i].name);
    }
    write_text(writer, "]");
}

static void write_value(struct writer *writer, struct component_value value, const struct component_type *type);

static struct component_value packed_item(const uint8_t *data, const struct component_type *type)
{
    struct component_value item = {0};
    memcpy(&item.number, data, type->size);
    unsigned spare = 64 - 8 * type->size;
    if (type_is_signed(type))
        item.signed_number = (int64_t)(item.number << spare) >> spare;
    return item;
}

static void write_array(struct writer *writer, struct component_value value, const struct component_type *type)
{
    bool is_tuple = type->kind == TYPE_TUPLE;
    write_text(writer, "[");
    for (uint32_t i = 0; i < (is_tuple ? type->count : value.count) && !is_full(writer); i++) {
        const struct component_type *element = is_tuple ? type->members[i].type : type->element;
        bool is_packed = !is_tuple && type_is_number(element);
        write_text(writer, i ? "," : "");
        write_value(writer, is_packed ? packed_item(value.data + (size_t)i * element->size, element) : value.items[i],
                    element);
    }
    write_text(writer, "]");
}

static void write_member(struct writer *writer, const char *before, const struct type_member *member,
                         const struct component_value *value)
{
    write_text(writer, before);
    write_name(writer, member->name);
    write_text(writer, ":");
    if (member->type)
        write_value(writer, *value, member->type);
    else
        write_text(writer, "null");
}

static void write_record(struct writer *writer, struct component_value value, const struct component_type *type)
{
    write_text(writer, "{");
    for (uint32_t i = 0; i < type->count && !is_full(writer); i++)
        write_member(writer, i ? "," : "", &type->members[i], &value.items[i]);
    write_text(writer, "}");
}

static void write_map_as_object(struct writer *writer, struct component_value map, const struct component_type *type)
{
    write_text(writer, "{");
    for (uint32_t i = 0; i < map.count && !is_full(writer); i++) {
        write_text(writer, i ? "," : "");
        write_string(writer, bytes_of_value(map.items[i].items[0]));
        write_text(writer, ":");
        write_value(writer, map.items[i].items[1], type->element->members[1].type);
    }
    write_text(writer, "}");
}

static void write_case(struct writer *writer, struct component_value value, const struct component_type *type)
{
    const struct type_member *member = &type->members[value.tag];
    if (type->kind == TYPE_ENUM) {
        write_name(writer, member->name);
    } else if (type->kind == TYPE_OPTION && value.tag == TAG_NONE) {
        write_text(writer, "null");
    } else if (type->kind == TYPE_OPTION && member->type->kind != TYPE_OPTION) {
        write_value(writer, value.items[0], member->type);
    } else {
        write_member(writer, "{", member, value.items);
        write_text(writer, "}");
    }
}

static void write_value(struct writer *writer, struct component_value value, const struct component_type *type)
{
    uint8_t character[UTF8_MAX_SIZE];
    switch (type->kind) {
    case TYPE_BOOL: write_text(writer, value.number ? "true" : "false"); break;
    case TYPE_F32: json_format_real(writer->out, value.f32, true); break;
    case TYPE_F64: json_format_real(writer->out, value.f64, false); break;
    case TYPE_CHAR: write_string(writer, (struct bytes){character, utf8_encode(value.number, character)}); break;
    case TYPE_STRING: write_string(writer, bytes_of_value(value)); break;
    case TYPE_FLAGS: write_flags(writer, value.number, type); break;
    case TYPE_RECORD: write_record(writer, value, type); break;
    case TYPE_ENUM:
    case TYPE_VARIANT:
    case TYPE_OPTION:
    case TYPE_RESULT: write_case(writer, value, type); break;
    case TYPE_TUPLE:
    case TYPE_LIST:
    case TYPE_MAP:
        if (type_is_bytes(type))
            write_base64(writer, bytes_of_value(value));
        else
            (type_is_object_map(type) ? write_map_as_object : write_array)(writer, value, type);
        break;
    default: write_integer(writer, value, type); break;
    }
}

void value_to_json(struct buffer *out, size_t limit, struct component_value value, const struct component_type *type)
{
    write_value(&(struct writer){out, limit}, value, type);
}
