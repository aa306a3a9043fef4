/* Component values in tests. */
#pragma once

#include "base/buffer.h"
#include "runtime/component/component.h"
#include "runtime/wasm/text/lexer.h"

/* Reads one as scripts write it, such as (option.some (u32.const 7)), into the lexer's arena. Under arena_run. */
struct component_value value_parse(struct lexer *lexer, const struct component_type *type);
/* In a form in which equal values, and no others, look alike. All NaNs are equal. `type` may be NULL. */
void value_print(struct buffer *text, const struct component_type *type, struct component_value value);

/* A caller that prints the result. */
struct printer {
    struct component_caller caller;
    const struct component_type *type;
    struct buffer *text;
};

struct printer printer_of(const struct component_export *export, struct buffer *text);
