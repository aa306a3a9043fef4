/* Writes small binary components, and runs them on the VM of tests/support/guest.h. */
#pragma once

#include "runtime/component/component.h"
#include "tests/support/guest.h"

/* Appends what `format` spells, in words: two hexadecimal digits are a byte, U is an unsigned number, T is a type's
 * index, N is a name, and B is the contents of a struct buffer *. */
void put(struct buffer *out, const char *format, ...);
/* The same as a section. */
void put_section(struct buffer *out, uint8_t id, const char *format, ...);
/* As a section. */
void put_core_module(struct buffer *out, const char *text);
/* Has its preamble. */
struct buffer component_begin(void);

enum {
    CORE_INSTANCES = 2,
    CORE_TYPES,
    COMPONENT,
    INSTANCES,
    ALIASES,
    TYPES,
    CANONS,
    START,
    IMPORTS,
    EXPORTS,
    VALUES,
};

/* Frees the binary. The component may import the test world, and replaces the guest's module and instance. */
bool guest_try_component(struct guest *guest, struct buffer *binary);
/* Prints any result to `printed`, which may be NULL. */
bool guest_try_export(struct guest *guest, const char *name, const struct component_value *arguments,
                      struct buffer *printed);
