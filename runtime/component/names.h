/* The grammar of labels, and of the names of imports and exports. */
#pragma once

#include "base/common.h"

enum name_kind { NAME_LABEL, NAME_CONSTRUCTOR, NAME_METHOD, NAME_STATIC, NAME_INTERFACE };

struct extern_name {
    enum name_kind kind;
    struct bytes resource; /* Of a constructor, method or static function. */
    struct bytes distinct; /* The part that must differ from every other name's, whatever its case. */
};

/* Whether it is in kebab case. */
bool name_is_label(struct bytes text);
/* Returns what is wrong with the name, or NULL. */
const char *name_parse(struct bytes text, struct extern_name *name);
/* Whether two valid names are equal, or name one interface in versions that semantic versioning makes compatible. */
bool names_are_compatible(struct bytes a, struct bytes b);
