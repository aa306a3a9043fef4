/* Values of the component model as JSON. docs/typed-calls.md has the mapping. No type here holds a handle. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "runtime/component/value.h"

/* Before the sandbox closes. */
void typed_json_start(void);

struct json_argument {
    const struct type_member *parameter;
    struct bytes text;
    bool is_literal; /* A string, char or enum may also be written without quotes. */
};

/* The value lives in `arena`. A wrong one is FAULT_ARGUMENT, with the path to the wrong part. */
MUST_CHECK bool value_from_json(struct arena *arena, const struct json_argument *argument,
                                struct component_value *value, struct fault *fault);

/* A number, or else the text that stands for an infinity or a NaN. */
void json_format_real(struct buffer *out, double real, bool is_single);
/* Gives up soon after `out` has grown past `limit`. */
void value_to_json(struct buffer *out, size_t limit, struct component_value value, const struct component_type *type);

static inline bool type_is_signed(const struct component_type *type)
{
    return type->kind == TYPE_S8 || type->kind == TYPE_S16 || type->kind == TYPE_S32 || type->kind == TYPE_S64;
}

static inline bool type_is_bytes(const struct component_type *type)
{
    return type->kind == TYPE_LIST && type->element->kind == TYPE_U8;
}

/* Any other map is an array of pairs. */
static inline bool type_is_object_map(const struct component_type *type)
{
    return type->kind == TYPE_MAP && type->element->members[0].type->kind == TYPE_STRING;
}
