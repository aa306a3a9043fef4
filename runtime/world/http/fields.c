#include "runtime/world/http/fields.h"

#include <ctype.h>
#include <strings.h>

/* The cases of `header-error`. 0.2 lacks the last. */
enum header_error { INVALID_SYNTAX, FORBIDDEN, IMMUTABLE, SIZE_EXCEEDED, NO_ERROR };

/* ---- Lifetime */

struct fields *fields_retain(struct fields *fields)
{
    if (fields)
        fields->references++;
    return fields;
}

void fields_release(struct fields *fields)
{
    if (!fields || --fields->references)
        return;
    buffer_free(&fields->section);
    budget_free(fields);
}

static void drop_fields(void *object)
{
    fields_release(object);
}

const struct resource_type fields_type = {.drop = drop_fields};

static struct fields *new_fields(struct host_call *call, struct bytes section)
{
    struct fields *fields = face_alloc(call, sizeof *fields);
    if (!fields)
        return NULL;
    fields->references = 1;
    if (section.size && face_reserve(call, &fields->section, section.size))
        buffer_append(&fields->section, section.data, section.size);
    return fields;
}

struct fields *fields_receive(struct host_call *call, struct bytes section)
{
    struct fields *fields = new_fields(call, section);
    if (fields)
        fields->is_frozen = true;
    return fields;
}

struct fields *fields_take(struct host_call *call, struct component_value handle)
{
    struct fields *fields = fields_retain(face_object(call, handle, &fields_type));
    if (!fields)
        return NULL;
    fields->is_frozen = true;
    face_drop(face_wasi(call), handle.number);
    return fields;
}

struct component_value fields_give(struct host_call *call, struct fields *fields)
{
    return face_add(call, &fields_type, fields);
}

struct component_value fields_construct(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return fields_give(call, new_fields(call, (struct bytes){0}));
}

struct component_value fields_clone(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct fields *original = self;
    struct fields *copy = new_fields(call, buffer_bytes(&original->section));
    if (copy)
        copy->has_padding = original->has_padding;
    return fields_give(call, copy);
}

/* ---- Reading */

static uint8_t *copy_with_nul(uint8_t *to, struct bytes text)
{
    memcpy(to, text.data, text.size);
    to[text.size] = 0;
    return to + text.size + 1;
}

struct bytes fields_to_send(struct host_call *call, const struct fields *fields)
{
    struct bytes rest = fields ? buffer_bytes(&fields->section) : (struct bytes){0};
    if (!fields || !fields->has_padding)
        return rest;
    uint8_t *trimmed = host_alloc(call, rest.size), *end = trimmed;
    for (struct http_field field; trimmed && http_fields_next(&rest, &field);)
        end = copy_with_nul(copy_with_nul(end, field.name), http_trim(field.value));
    return (struct bytes){trimmed, (size_t)(end - trimmed)};
}

static bool has_name(struct http_field field, void *context)
{
    const struct bytes *name = context;
    return field.name.size == name->size &&
           strncasecmp((const char *)field.name.data, (const char *)name->data, name->size) == 0;
}

/* Counts the fields of that name, or all if it is NULL. */
static uint32_t count_fields(const struct fields *fields, struct bytes *name)
{
    uint32_t count = 0;
    struct bytes rest = buffer_bytes(&fields->section);
    for (struct http_field field; http_fields_next(&rest, &field);)
        count += !name || has_name(field, name);
    return count;
}

struct component_value fields_has(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)call;
    struct bytes name = bytes_of_value(arguments[0]);
    return value_of_number(count_fields(self, &name) > 0);
}

struct component_value fields_get(struct host_call *call, void *self, const struct component_value *arguments)
{
    const struct fields *fields = self;
    struct bytes name = bytes_of_value(arguments[0]), rest = buffer_bytes(&fields->section);
    struct component_value *values = face_new_items(call, count_fields(fields, &name));
    uint32_t count = 0;
    for (struct http_field field; values && http_fields_next(&rest, &field);)
        if (has_name(field, &name))
            values[count++] = host_bytes(call, field.value);
    return value_of_items(values, count);
}

struct component_value fields_list(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct fields *fields = self;
    struct bytes rest = buffer_bytes(&fields->section);
    struct component_value *entries = face_new_items(call, count_fields(fields, NULL));
    uint32_t count = 0;
    for (struct http_field field; entries && http_fields_next(&rest, &field);)
        entries[count++] = HOST_FIELDS(call, value_of_bytes(field.name), value_of_bytes(field.value));
    return value_of_items(entries, count);
}

/* ---- Changing */

/* Puts it in lower case, in the call's arena. */
static enum header_error check_name(struct host_call *call, struct bytes *name)
{
    uint8_t *lower = http_is_token(*name) ? host_alloc(call, name->size) : NULL;
    if (!lower)
        return INVALID_SYNTAX;
    for (size_t i = 0; i < name->size; i++)
        lower[i] = (uint8_t)tolower(name->data[i]);
    name->data = lower;
    return http_is_connection_field(*name) ? FORBIDDEN : NO_ERROR;
}

/* Makes room for a list of values under that name, beside `kept` bytes of the section. */
static enum header_error check_values(struct host_call *call, struct fields *fields, size_t kept, struct bytes name,
                                      struct component_value values)
{
    size_t size = 0;
    for (uint32_t i = 0; i < values.count; i++) {
        size += name.size + values.items[i].count + 2;
        if (kept + size > HTTP_HEAD_LIMIT)
            return SIZE_EXCEEDED;
        if (!http_is_field_value(bytes_of_value(values.items[i])))
            return INVALID_SYNTAX;
    }
    return face_reserve(call, &fields->section, size) ? NO_ERROR : SIZE_EXCEEDED;
}

static size_t size_without(const struct fields *fields, struct bytes name)
{
    struct bytes rest = buffer_bytes(&fields->section);
    size_t size = rest.size;
    for (struct http_field field; http_fields_next(&rest, &field);)
        if (has_name(field, &name))
            size -= field.name.size + field.value.size + 2;
    return size;
}

/* A failure changes nothing. */
static enum header_error put(struct host_call *call, struct fields *fields, struct bytes name,
                             struct component_value values, bool replaces)
{
    enum header_error error = fields->is_frozen ? IMMUTABLE : check_name(call, &name);
    if (error == NO_ERROR)
        error = check_values(call, fields, replaces ? size_without(fields, name) : fields->section.size, name, values);
    if (error != NO_ERROR)
        return error;
    if (replaces)
        http_fields_drop(&fields->section, has_name, &name);
    for (uint32_t i = 0; i < values.count; i++) {
        struct bytes value = bytes_of_value(values.items[i]);
        fields->has_padding |= http_trim(value).size != value.size;
        buffer_append(&fields->section, name.data, name.size);
        buffer_append_byte(&fields->section, 0);
        buffer_append(&fields->section, value.data, value.size);
        buffer_append_byte(&fields->section, 0);
    }
    return NO_ERROR;
}

static struct component_value refuse(struct host_call *call, enum header_error error)
{
    if (error >= payload_type(call->type->element, TAG_ERR)->count)
        thread_fail(call->thread, FAULT_TRAP, "HTTP fields are larger than the limit of %zu KiB",
                    HTTP_HEAD_LIMIT / KIB);
    return host_case(call, TAG_ERR, value_of_tag(error));
}

struct component_value fields_change(struct host_call *call, void *self, const struct component_value *arguments)
{
    enum fields_change change = face_variant(call);
    struct component_value values = NO_VALUE, result = NO_VALUE;
    if (change == FIELDS_APPEND)
        values = value_of_items(&arguments[1], 1);
    else if (change == FIELDS_SET)
        values = arguments[1];
    else if (change == FIELDS_GET_AND_DELETE)
        result = fields_get(call, self, arguments);
    enum header_error error = put(call, self, bytes_of_value(arguments[0]), values, change != FIELDS_APPEND);
    return error == NO_ERROR ? face_ok(call, result) : refuse(call, error);
}

struct component_value fields_from_list(struct host_call *call, const struct component_value *arguments)
{
    struct fields *fields = new_fields(call, (struct bytes){0});
    for (uint32_t i = 0; fields && i < arguments[0].count; i++) {
        const struct component_value *entry = arguments[0].items[i].items;
        enum header_error error = put(call, fields, bytes_of_value(entry[0]), value_of_items(&entry[1], 1), false);
        if (error != NO_ERROR) {
            fields_release(fields);
            return refuse(call, error);
        }
    }
    return face_ok(call, fields_give(call, fields));
}
