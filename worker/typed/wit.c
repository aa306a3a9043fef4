#include "worker/typed/wit.h"

static bool is_full(const struct wit_text *out)
{
    return out->size == sizeof out->text - 1;
}

static void add_bytes(struct wit_text *out, struct bytes bytes)
{
    size_t size = MIN(bytes.size, sizeof out->text - 1 - out->size);
    memcpy(out->text + out->size, bytes.data, size);
    out->size += size;
    if (is_full(out))
        memcpy(out->text + out->size - strlen("..."), "...", sizeof "...");
}

static void add(struct wit_text *out, const char *text)
{
    add_bytes(out, bytes_of_string(text));
}

static void add_type(struct wit_text *out, const struct component_type *type);

static void add_between(struct wit_text *out, const char *open, const struct component_type *type, const char *close)
{
    if (!type)
        return;
    add(out, open);
    add_type(out, type);
    add(out, close);
}

static void add_members(struct wit_text *out, const char *open, const struct component_type *type, const char *close)
{
    add(out, open);
    for (uint32_t i = 0; i < type->count && !is_full(out); i++) {
        const struct type_member *member = &type->members[i];
        add(out, i ? ", " : "");
        if (type->kind != TYPE_TUPLE)
            add_bytes(out, member->name);
        if (type->kind == TYPE_VARIANT)
            add_between(out, "(", member->type, ")");
        else
            add_between(out, type->kind == TYPE_TUPLE ? "" : ": ", member->type, "");
    }
    add(out, close);
}

static void add_result(struct wit_text *out, const struct component_type *ok, const struct component_type *error)
{
    add(out, ok || error ? "<" : "");
    if (ok)
        add_type(out, ok);
    add_between(out, ok ? ", " : "_, ", error, "");
    add(out, ok || error ? ">" : "");
}

static void add_definition(struct wit_text *out, const struct component_type *type)
{
    add(out, type->is_async ? "async " : "");
    add(out, type_kind_name(type->kind));
    if (type->kind < (int)PRIMITIVE_TYPE_COUNT || type->kind == TYPE_RESOURCE)
        return;
    switch (type->kind) {
    case TYPE_TUPLE: add_members(out, "<", type, ">"); break;
    case TYPE_MAP: add_members(out, "<", type->element, ">"); break;
    case TYPE_OPTION: add_between(out, "<", type->members[1].type, ">"); break;
    case TYPE_RESULT: add_result(out, type->members[0].type, type->members[1].type); break;
    case TYPE_FUNCTION:
        add_members(out, "(", type, ")");
        add_between(out, " -> ", type->element, "");
        break;
    default:
        if (type_is_nominal(type))
            add_members(out, " { ", type, " }");
        else
            add_between(out, "<", type->element, ">");
    }
}

static void add_type(struct wit_text *out, const struct component_type *type)
{
    if (type->kind == TYPE_OWN)
        type = type->element;
    if (type_is_nominal(type) && type->name.size)
        add_bytes(out, type->name);
    else if (!is_full(out))
        add_definition(out, type);
}

struct wit_text wit_type(const struct component_type *type)
{
    struct wit_text out = {{0}};
    add_type(&out, type);
    return out;
}

struct wit_text wit_definition(const struct component_type *type)
{
    struct wit_text out = {{0}};
    add_definition(&out, type);
    return out;
}
