#include "runtime/component/canon.h"

const struct canon_form canon_forms[CANON_OPCODE_COUNT] = {
#define X(name, opcode, text, signature, traits) [opcode] = {text, signature, traits},
    CANON_FORMS(X)
#undef X
};

/* Values that are too many go through memory, and a pointer stands for them. */
static char *add_values(char *at, const struct component_type *type, uint32_t limit)
{
    if (type && type->flat_count > limit)
        return stpcpy(at, "i");
    for (uint32_t i = 0; type && i < type->flat_count; i++)
        *at++ = "iIfF"[type_flat(type, i)];
    return at;
}

static void spell_lift(char *at, const struct component_type *function, const struct canon_options *options)
{
    at = stpcpy(add_values(at, function, MAX_FLAT_PARAMETERS), ":");
    if (!options->is_async)
        add_values(at, function->element, MAX_FLAT_RESULTS);
    else if (options->callback != CANON_NONE)
        *at = 'i';
}

static void spell_lower(char *at, const struct component_type *function, bool is_async)
{
    const struct component_type *result = function->element;
    bool has_result_pointer = result && (is_async || result->flat_count > MAX_FLAT_RESULTS);
    at = add_values(at, function, is_async ? MAX_FLAT_ASYNC_PARAMETERS : MAX_FLAT_PARAMETERS);
    at = stpcpy(at, has_result_pointer ? "i:" : ":");
    if (is_async)
        *at = 'i';
    else if (!has_result_pointer)
        add_values(at, result, MAX_FLAT_RESULTS);
}

struct flat_signature canon_signature(const struct canon *canon)
{
    struct flat_signature signature = {0};
    switch (canon->opcode) {
    case CANON_LIFT: spell_lift(signature.text, canon->type, &canon->options); break;
    case CANON_LOWER: spell_lower(signature.text, canon->type, canon->options.is_async); break;
    case CANON_TASK_RETURN: *add_values(signature.text, canon->type, MAX_FLAT_PARAMETERS) = ':'; break;
    default: stpcpy(signature.text, canon_forms[canon->opcode].signature);
    }
    return signature;
}
