/* Types as WIT writes them. */
#pragma once

#include "runtime/component/type.h"

/* A longer text is cut, and ends in "...". */
struct wit_text {
    char text[1024];
    size_t size;
};

/* As it is used: a record, variant, enum, flags or resource goes by its name. */
struct wit_text wit_type(const struct component_type *type);
/* What such a name stands for, as in "record { x: u32 }". */
struct wit_text wit_definition(const struct component_type *type);
