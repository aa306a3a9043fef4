/* Values of the component model, as C sees them. A value means something only beside its type. */
#pragma once

#include "runtime/component/type.h"

struct conduit;

/* | type                          | in                                                           |
 * | bool, unsigned, char, flags   | `number`; the first flag is bit 0                            |
 * | signed                        | `signed_number`                                              |
 * | f32, f64                      | `f32`, `f64`                                                 |
 * | string                        | `data` and `count`: valid UTF-8, with no NUL after it        |
 * | list of integers or floats    | `data` and `count`: packed, and not always aligned           |
 * | other list, map               | `items` and `count`; an item of a map is a tuple             |
 * | record, tuple, parameters     | `items`                                                      |
 * | variant, enum, option, result | `tag`, and any payload in `items[0]`                         |
 * | own, borrow                   | `number`: the representation                                 |
 * | stream, future                | `conduit`: its readable end. See conduit.h.                  | */
struct component_value {
    union {
        uint64_t number;
        int64_t signed_number;
        float f32;
        double f64;
        const uint8_t *data;
        const struct component_value *items;
        struct conduit *conduit;
    };
    union {
        uint32_t count;
        uint32_t tag;
    };
    uint32_t encoding; /* Of a string on its way between two guests. The host sees only 0, for UTF-8. */
};

enum { TAG_NONE = 0, TAG_SOME = 1, TAG_OK = 0, TAG_ERR = 1 };

/* Of a function without a result, and the payload of a case without one. */
#define NO_VALUE ((struct component_value){0})

static inline struct component_value value_of_number(uint64_t number)
{
    return (struct component_value){.number = number};
}

/* A case without a payload. */
static inline struct component_value value_of_tag(uint32_t tag)
{
    return (struct component_value){.tag = tag};
}

/* A string or a list<u8>. One that is too long traps where it is lowered. */
static inline struct component_value value_of_bytes(struct bytes bytes)
{
    return (struct component_value){.data = bytes.data, .count = MIN(bytes.size, UINT32_MAX)};
}

static inline struct bytes bytes_of_value(struct component_value value)
{
    return (struct bytes){value.data, value.count};
}
