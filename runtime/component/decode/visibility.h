/* The rules that tie the names of imports and exports to their types, so that bindings can be generated for them. */
#pragma once

#include "runtime/component/decode/decoder.h"
#include "runtime/component/names.h"

/* A constructor, method or static function must belong to a resource that `externs` has under the name it gives. */
void check_annotated_name(struct decoder *decoder, const struct externs *externs, struct extern_name name,
                          struct type_member item);
/* The nominal types that an import or export of the current scope uses must have been imported or exported. Notes those
 * that it introduces itself. */
void check_visibility(struct decoder *decoder, struct externs *externs, struct type_member item);
