/* Reads JSON as a value of a given type. */
#include "base/utf8.h"
#include "base/vector.h"
#include "runtime/wasm/module.h"
#include "worker/typed/json.h"
#include "worker/typed/wit.h"

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <resolv.h>
#include <stdlib.h>

/* Larger whole numbers are not all doubles. */
#define LARGEST_EXACT 0x1p53

enum { LONGEST_SURE_INTEGER = 18 }; /* The digits that always fit Jansson's integers. */

/* A step from an argument to one of its parts. */
struct path {
    const struct path *parent;
    struct bytes name; /* Empty for an index. */
    size_t index;
};

/* While a value is read, Jansson allocates here. So its document is charged to the call, and its strings last. */
static _Thread_local struct arena *json_arena;

static void *allocate(size_t size)
{
    return json_arena ? arena_alloc(json_arena, size) : malloc(size);
}

static void release(void *memory)
{
    if (!json_arena)
        free(memory);
}

void typed_json_start(void)
{
    json_object_seed(0);
    json_set_alloc_funcs(allocate, release);
}

/* Failing. */

static const char *format_path(const struct path *path)
{
    const char *before = path->parent ? format_path(path->parent) : "";
    if (path->name.size == 0)
        return arena_format(json_arena, "%s[%zu]", before, path->index);
    return arena_format(json_arena, "%s%s%s", before, path->parent ? "." : "", wasm_printable(path->name).text);
}

static _Noreturn void fail_on_name(const struct path *path, const char *problem, struct bytes name)
{
    arena_fail(json_arena, FAULT_ARGUMENT, "%.300s: %s \"%s\"", format_path(path), problem, wasm_printable(name).text);
}

static _Noreturn void fail(const struct path *path, const json_t *given, const struct component_type *type,
                           const char *hint)
{
    const char *text = json_is_object(given)  ? "an object"
                       : json_is_array(given) ? "an array"
                                              : json_dumps(given, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    arena_fail(json_arena, FAULT_ARGUMENT, "%.300s must be %s%s, not %s", format_path(path), wit_type(type).text, hint,
               wasm_printable(bytes_of_string(text)).text);
}

static struct bytes string_of(const json_t *json)
{
    return (struct bytes){(const uint8_t *)json_string_value(json), json_string_length(json)};
}

/* Numbers. */

static bool parse_digits(struct bytes text, bool *is_negative, uint64_t *magnitude)
{
    *is_negative = text.size && text.data[0] == '-';
    const char *digits = (const char *)text.data + *is_negative;
    char *end;
    errno = 0;
    *magnitude = strtoull(digits, &end, 10);
    return isdigit((unsigned char)digits[0]) && !errno && (const uint8_t *)end == text.data + text.size;
}

static bool read_whole_number(const json_t *json, bool may_be_text, bool *is_negative, uint64_t *magnitude)
{
    if (json_is_string(json))
        return may_be_text && parse_digits(string_of(json), is_negative, magnitude);
    double real = json_real_value(json);
    if (!json_is_integer(json) && !(json_is_real(json) && fabs(real) < LARGEST_EXACT && real == trunc(real)))
        return false;
    int64_t number = json_is_integer(json) ? json_integer_value(json) : (int64_t)real;
    *is_negative = number < 0;
    *magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    return true;
}

static struct component_value read_integer(const struct path *path, const json_t *json,
                                           const struct component_type *type)
{
    bool is_negative = false, is_signed = type_is_signed(type);
    uint64_t magnitude = 0, greatest = UINT64_MAX >> (64 - 8 * type->size + is_signed);
    if (!read_whole_number(json, type->size == 8, &is_negative, &magnitude) || magnitude > (!is_negative ? greatest
                                                                                            : is_signed  ? greatest + 1
                                                                                                         : 0))
        fail(path, json, type, "");
    return value_of_number(is_negative ? -magnitude : magnitude);
}

static bool read_real(const json_t *json, double *real)
{
    *real = json_number_value(json);
    if (!json_is_string(json))
        return json_is_number(json);
    struct bytes text = string_of(json), rest = text;
    if (rest.size && rest.data[0] == '-')
        rest = (struct bytes){rest.data + 1, rest.size - 1};
    *real = strtod((const char *)text.data, NULL);
    bool is_long_integer =
        text.size > LONGEST_SURE_INTEGER && strspn((const char *)rest.data, "0123456789") == rest.size;
    return is_long_integer
               ? isfinite(*real)
               : bytes_equal(rest, bytes_of_string("Infinity")) || bytes_equal(text, bytes_of_string("NaN"));
}

static struct component_value read_float(const struct path *path, const json_t *json, const struct component_type *type)
{
    double real;
    if (!read_real(json, &real) || (type->kind == TYPE_F32 && isfinite(real) && !isfinite((float)real)))
        fail(path, json, type, "");
    return type->kind == TYPE_F32 ? (struct component_value){.f32 = (float)real}
                                  : (struct component_value){.f64 = real};
}

/* Text. */

static struct component_value read_char(const struct path *path, const json_t *json, const struct component_type *type)
{
    struct bytes text = string_of(json);
    if (text.size == 0 || utf8_character_size(text) != text.size)
        fail(path, json, type, ", a string of one character");
    uint32_t character = text.size == 1 ? text.data[0] : text.data[0] & (0x7fU >> text.size);
    for (size_t i = 1; i < text.size; i++)
        character = character << 6 | (text.data[i] & 0x3f);
    return value_of_number(character);
}

static struct component_value read_base64(const struct path *path, const json_t *json,
                                          const struct component_type *type)
{
    struct bytes text = string_of(json);
    uint8_t *bytes = arena_alloc(json_arena, text.size + 1);
    int size = b64_pton((const char *)text.data, bytes, text.size + 1);
    if (size < 0 || memchr(text.data, 0, text.size))
        fail(path, json, type, ", in base64");
    return value_of_bytes((struct bytes){bytes, (size_t)size});
}

static uint32_t find_member(const struct path *path, const struct component_type *type, struct bytes name)
{
    for (uint32_t i = 0; i < type->count; i++)
        if (bytes_equal(type->members[i].name, name))
            return i;
    const char *noun = type->kind == TYPE_RECORD ? "field" : type->kind == TYPE_FLAGS ? "flag" : "case";
    fail_on_name(path, arena_format(json_arena, "%s has no %s", wit_type(type).text, noun), name);
}

/* Compound values. */

static struct component_value read_value(const struct path *path, json_t *json, const struct component_type *type);

static struct component_value read_flags(const struct path *path, const json_t *json, const struct component_type *type)
{
    uint64_t bits = 0;
    if (!json_is_array(json))
        fail(path, json, type, ", an array of names");
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *flag = json_array_get(json, i);
        if (!json_is_string(flag))
            fail(&(struct path){path, .index = i}, flag, type, "'s name for a flag");
        bits |= UINT64_C(1) << find_member(path, type, string_of(flag));
    }
    return value_of_number(bits);
}

static struct component_value read_packed_list(const struct path *path, const json_t *json,
                                               const struct component_type *element)
{
    size_t count = json_array_size(json);
    uint8_t *data = arena_alloc(json_arena, count * element->size);
    for (size_t i = 0; i < count; i++) {
        struct component_value item = read_value(&(struct path){path, .index = i}, json_array_get(json, i), element);
        memcpy(data + i * element->size, &item.number, element->size);
    }
    return (struct component_value){.data = data, .count = count};
}

static struct component_value read_array(const struct path *path, const json_t *json, const struct component_type *type)
{
    size_t count = json_array_size(json);
    bool is_tuple = type->kind == TYPE_TUPLE;
    if (!json_is_array(json))
        fail(path, json, type, "");
    if (is_tuple && count != type->count)
        fail(path, json, type, arena_format(json_arena, ", an array of exactly %u", type->count));
    if (!is_tuple && type_is_number(type->element))
        return read_packed_list(path, json, type->element);
    struct component_value *items = ARENA_ARRAY(json_arena, struct component_value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = read_value(&(struct path){path, .index = i}, json_array_get(json, i),
                              is_tuple ? type->members[i].type : type->element);
    return (struct component_value){.items = items, .count = count};
}

static struct bytes key_at(void *iterator)
{
    return (struct bytes){(const uint8_t *)json_object_iter_key(iterator), json_object_iter_key_len(iterator)};
}

static struct component_value read_object_as_map(const struct path *path, json_t *json,
                                                 const struct component_type *value_type)
{
    size_t count = 0;
    struct component_value *entries = ARENA_ARRAY(json_arena, struct component_value, json_object_size(json));
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        struct component_value *pair = ARENA_ARRAY(json_arena, struct component_value, 2);
        pair[0] = value_of_bytes(key_at(at));
        pair[1] = read_value(&(struct path){path, key_at(at), count}, json_object_iter_value(at), value_type);
        entries[count++].items = pair;
    }
    return (struct component_value){.items = entries, .count = count};
}

static struct component_value read_record(const struct path *path, json_t *json, const struct component_type *type)
{
    if (!json_is_object(json))
        fail(path, json, type, ", an object");
    struct component_value *fields = ARENA_ARRAY(json_arena, struct component_value, type->count);
    const struct type_member *missing = NULL;
    size_t found = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        const struct type_member *field = &type->members[i];
        json_t *given = json_object_getn(json, (const char *)field->name.data, field->name.size);
        if (given)
            fields[i] = read_value(&(struct path){path, field->name}, given, field->type);
        else if (field->type->kind != TYPE_OPTION && !missing)
            missing = field;
        found += given != NULL;
    }
    /* A misspelt name is the likelier cause of a missing one. */
    for (void *at = json_object_iter(json); at && found < json_object_size(json); at = json_object_iter_next(json, at))
        find_member(path, type, key_at(at));
    if (missing)
        fail_on_name(path, "it lacks the field", missing->name);
    return (struct component_value){.items = fields, .count = type->count};
}

static struct component_value with_payload(uint32_t tag, struct component_value payload)
{
    return (struct component_value){.items = arena_copy(json_arena, &payload, sizeof payload), .tag = tag};
}

/* {"case": payload}, or just "case" if it has none. */
static struct component_value read_case(const struct path *path, json_t *json, const struct component_type *type)
{
    if (!json_is_string(json) && json_object_size(json) != 1)
        fail(path, json, type, type->kind == TYPE_ENUM ? ", a string" : ", an object with one member");
    void *only = json_object_iter(json);
    uint32_t tag = find_member(path, type, only ? key_at(only) : string_of(json));
    const struct type_member *member = &type->members[tag];
    json_t *payload = only ? json_object_iter_value(only) : json_null();
    if (member->type)
        return with_payload(tag, read_value(&(struct path){path, member->name}, payload, member->type));
    if (!json_is_null(payload))
        fail_on_name(path, "no payload but null goes with", member->name);
    return value_of_tag(tag);
}

static struct component_value read_option(const struct path *path, json_t *json, const struct component_type *type)
{
    const struct component_type *some = type->members[TAG_SOME].type;
    if (json_is_null(json))
        return value_of_tag(TAG_NONE);
    return some->kind == TYPE_OPTION ? read_case(path, json, type)
                                     : with_payload(TAG_SOME, read_value(path, json, some));
}

static struct component_value read_value(const struct path *path, json_t *json, const struct component_type *type)
{
    switch (type->kind) {
    case TYPE_BOOL:
        if (!json_is_boolean(json))
            fail(path, json, type, "");
        return value_of_number(json_is_true(json));
    case TYPE_STRING:
        if (!json_is_string(json))
            fail(path, json, type, "");
        return value_of_bytes(string_of(json));
    case TYPE_F32:
    case TYPE_F64: return read_float(path, json, type);
    case TYPE_CHAR: return read_char(path, json, type);
    case TYPE_FLAGS: return read_flags(path, json, type);
    case TYPE_RECORD: return read_record(path, json, type);
    case TYPE_OPTION: return read_option(path, json, type);
    case TYPE_ENUM:
    case TYPE_VARIANT:
    case TYPE_RESULT: return read_case(path, json, type);
    case TYPE_TUPLE: return read_array(path, json, type);
    case TYPE_LIST: return (type_is_bytes(type) && json_is_string(json) ? read_base64 : read_array)(path, json, type);
    case TYPE_MAP:
        if (json_is_object(json) && type_is_object_map(type))
            return read_object_as_map(path, json, type->element->members[1].type);
        return read_array(path, json, type);
    default: return read_integer(path, json, type);
    }
}

/* Parsing. */

#define NUMBER_CHARACTERS "+-.0123456789eE"

typedef VECTOR(uint8_t) byte_vector;

static size_t span_of(struct bytes text, size_t from, const char *set)
{
    size_t end = from;
    while (end < text.size && text.data[end] && strchr(set, text.data[end]))
        end++;
    return end - from;
}

static bool is_negative_zero(struct bytes text, size_t at)
{
    struct bytes start = {text.data + at, MIN(text.size - at, 3U)};
    return span_of(start, 0, NUMBER_CHARACTERS) == 2 && memcmp(start.data, "-0", 2) == 0;
}

/* It may also be in a string. */
static bool has_negative_zero(struct bytes text)
{
    for (const uint8_t *at = text.data; (at = memmem(at, (size_t)(text.data + text.size - at), "-0", 2)); at += 2)
        if (is_negative_zero(text, (size_t)(at - text.data)))
            return true;
    return false;
}

static void push_text(byte_vector *out, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        VECTOR_PUSH(json_arena, out, text.data[i]);
}

/* Jansson has no integers past 2^63, so those become text, which a u64 may also be. Nor has its integer 0 a sign. */
static struct bytes respell_integers(struct bytes text)
{
    byte_vector out = {0};
    bool is_in_string = false;
    for (size_t at = 0, size; at < text.size; at += size) {
        size_t number = is_in_string ? 0 : span_of(text, at, NUMBER_CHARACTERS);
        bool is_long = number > LONGEST_SURE_INTEGER && span_of(text, at, "-0123456789") == number;
        size = number ? number : MIN(text.size - at, 1U + (is_in_string && text.data[at] == '\\'));
        is_in_string ^= text.data[at] == '"';
        push_text(&out, bytes_of_string(is_long ? "\"" : ""));
        push_text(&out, (struct bytes){text.data + at, size});
        push_text(&out, bytes_of_string(is_long ? "\"" : number && is_negative_zero(text, at) ? ".0" : ""));
    }
    return (struct bytes){out.items, out.count};
}

static json_t *parse(struct bytes text, json_error_t *error)
{
    enum { FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES };
    json_t *json = json_loadb((const char *)text.data, text.size, FLAGS, error);
    if (json ? !has_negative_zero(text) : json_error_code(error) != json_error_numeric_overflow)
        return json;
    text = respell_integers(text);
    return json_loadb((const char *)text.data, text.size, FLAGS, error);
}

static bool is_bare_text(struct bytes text, const struct component_type *type)
{
    bool is_textual = type->kind == TYPE_STRING || type->kind == TYPE_CHAR || type->kind == TYPE_ENUM;
    json_error_t error;
    return is_textual && (text.size == 0 || text.data[0] != '"' || !parse(text, &error));
}

struct reading {
    const struct json_argument *argument;
    struct component_value *value;
};

static void read_argument(void *context)
{
    const struct reading *reading = context;
    const struct json_argument *argument = reading->argument;
    struct bytes text = argument->text;
    struct path path = {.name = argument->parameter->name};
    const struct component_type *type = argument->parameter->type;
    json_error_t error = {.line = 1, .column = 1, .text = "it is not UTF-8"};
    bool is_bare = argument->is_literal && is_bare_text(text, type);
    json_t *json = is_bare ? json_stringn((const char *)text.data, text.size) : parse(text, &error);
    if (!json && text.size == 0)
        arena_fail(json_arena, FAULT_ARGUMENT, "%s must be %s in JSON, and is empty", format_path(&path),
                   wit_type(type).text);
    if (!json)
        arena_fail(json_arena, FAULT_ARGUMENT, "%s must be %s in JSON: %s, at line %d, column %d", format_path(&path),
                   wit_type(type).text, wasm_printable(bytes_of_string(error.text)).text, error.line, error.column);
    *reading->value = read_value(&path, json, type);
}

bool value_from_json(struct arena *arena, const struct json_argument *argument, struct component_value *value,
                     struct fault *fault)
{
    json_arena = arena;
    bool is_read = arena_run(arena, read_argument, &(struct reading){argument, value}, fault);
    json_arena = NULL;
    return is_read;
}
