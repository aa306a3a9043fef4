/* Canonical definitions and their options. */
#include "runtime/component/decode/core_types.h"
#include "runtime/component/decode/decoder.h"

enum option { OPTION_MEMORY = 3, OPTION_REALLOC, OPTION_POST_RETURN, OPTION_ASYNC, OPTION_CALLBACK };

static void check_core_function(struct decoder *decoder, uint32_t index, const char *signature, const char *role)
{
    const struct component_type *actual = decoder->scope->spaces[SORT_CORE_FUNCTION].items[index];
    const struct component_type *expected = core_function_type(decoder->typing, signature);
    if (!core_type_matches(decoder->typing, actual->core, expected->core, &decoder->why))
        DECODER_INVALID(decoder, "core function %u cannot be the %s: %s", index, role, decoder->why.message);
}

uint32_t decode_core_function(struct decoder *decoder, const char *signature, const char *role)
{
    uint32_t index = decoder_reference(decoder, SORT_CORE_FUNCTION).index;
    check_core_function(decoder, index, signature, role);
    return index;
}

static uint32_t read_memory(struct decoder *decoder)
{
    struct reference memory = decoder_reference(decoder, SORT_CORE_MEMORY);
    if (memory.type->core->limits.is_64)
        decoder_refuse(decoder, "64-bit memories and representations");
    return memory.index;
}

static void read_options(struct decoder *decoder, struct canon_options *options)
{
    static const char *const names[] = {
        [OPTION_MEMORY] = "memory", "realloc", "post-return", "async", "callback", [0] = "string-encoding"};
    unsigned seen = 0;
    for (uint32_t count = reader_count(&decoder->reader); count > 0; count--) {
        uint8_t code = reader_byte(&decoder->reader), option = code < OPTION_MEMORY ? 0 : code;
        if (code > OPTION_CALLBACK)
            decoder_reject_byte(decoder, "canonical option");
        if (seen & 1U << option)
            DECODER_INVALID(decoder, "the option `%s` is given twice", names[option]);
        seen |= 1U << option;
        switch (option) {
        case OPTION_MEMORY: options->memory = read_memory(decoder); break;
        case OPTION_REALLOC: options->realloc = decode_core_function(decoder, "iiii:i", "realloc function"); break;
        case OPTION_POST_RETURN: options->post_return = decoder_reference(decoder, SORT_CORE_FUNCTION).index; break;
        case OPTION_ASYNC: options->is_async = true; break;
        case OPTION_CALLBACK: options->callback = decode_core_function(decoder, "iii:i", "callback"); break;
        default: options->encoding = code;
        }
    }
}

static void require(struct decoder *decoder, bool is_needed, uint32_t option, const char *name)
{
    if (is_needed && option == CANON_NONE)
        DECODER_INVALID(decoder, "the option `%s` is required", name);
}

static void forbid(struct decoder *decoder, bool is_given, const char *name, const char *where)
{
    if (is_given)
        DECODER_INVALID(decoder, "the option `%s` is not allowed %s", name, where);
}

static void need_gated(struct decoder *decoder, bool is_needed, const char *feature)
{
    if (is_needed && !decoder->options.admits_gated)
        decoder_refuse(decoder, feature);
}

/* Of a value, which may be absent, or of a function's parameters. */
static bool has_pointers(const struct component_type *type)
{
    if (!type || type->kind != TYPE_FUNCTION)
        return type && type->traits & HAS_POINTERS;
    for (uint32_t i = 0; i < type->count; i++)
        if (has_pointers(type->members[i].type))
            return true;
    return false;
}

static bool uses_memory(const struct component_type *type, uint32_t flat_limit)
{
    return type && (type->flat_count > flat_limit || has_pointers(type));
}

static void check_options(struct decoder *decoder, const struct canon *canon)
{
    const struct canon_options *options = &canon->options;
    bool is_lift = canon->opcode == CANON_LIFT;
    forbid(decoder, options->realloc != CANON_NONE && options->memory == CANON_NONE, "realloc", "without `memory`");
    forbid(decoder, options->post_return != CANON_NONE && (!is_lift || options->is_async), "post-return",
           "except on a lift that is not async");
    forbid(decoder, options->callback != CANON_NONE && (!is_lift || !options->is_async), "callback",
           "except on an async lift");
    if (is_lift || canon->opcode == CANON_LOWER) {
        typing_spend(decoder->typing, canon->type->count);
        forbid(decoder, options->is_async && !canon->type->is_async, "async", "unless the function's type is async");
    }
}

static void read_lift(struct decoder *decoder, struct canon *canon)
{
    struct canon_options *options = &canon->options;
    decoder_expect_byte(decoder, 0, "sort of a lifted function");
    canon->index = decoder_reference(decoder, SORT_CORE_FUNCTION).index;
    read_options(decoder, options);
    canon->type = decoder_type_index(decoder, TYPE_FUNCTION);
    check_options(decoder, canon);
    need_gated(decoder, options->is_async && options->callback == CANON_NONE, "async lifting without a callback");
    require(decoder, uses_memory(canon->type, MAX_FLAT_PARAMETERS), options->realloc, "realloc");
    require(decoder, uses_memory(canon->type->element, options->is_async ? MAX_FLAT_PARAMETERS : MAX_FLAT_RESULTS),
            options->memory, "memory");
    struct flat_signature signature = canon_signature(canon);
    check_core_function(decoder, canon->index, signature.text, "function that is lifted");
    char result = strchr(signature.text, ':')[1];
    if (options->post_return != CANON_NONE)
        check_core_function(decoder, options->post_return, result ? (char[]){result, ':', 0} : ":",
                            "post-return function");
}

static void read_lower(struct decoder *decoder, struct canon *canon)
{
    struct canon_options *options = &canon->options;
    decoder_expect_byte(decoder, 0, "sort of a lowered function");
    struct reference function = decoder_reference(decoder, SORT_FUNCTION);
    canon->index = function.index;
    canon->type = function.type;
    read_options(decoder, options);
    check_options(decoder, canon);
    bool is_async = options->is_async;
    require(decoder,
            uses_memory(canon->type, is_async ? MAX_FLAT_ASYNC_PARAMETERS : MAX_FLAT_PARAMETERS) ||
                uses_memory(canon->type->element, is_async ? 0 : MAX_FLAT_RESULTS),
            options->memory, "memory");
    require(decoder, has_pointers(canon->type->element), options->realloc, "realloc");
}

static uint32_t read_context_slot(struct decoder *decoder)
{
    wasm_type type = reader_value_type(&decoder->reader);
    if (type == WASM_I64)
        decoder_refuse(decoder, "64-bit memories and representations");
    if (type != WASM_I32)
        DECODER_INVALID(decoder, "a context slot holds an i32, not %s", wasm_type_name(type).text);
    return reader_index(&decoder->reader, CONTEXT_SLOTS, "context slot");
}

static void read_immediates(struct decoder *decoder, struct canon *canon, uint32_t traits)
{
    if (traits & (TAKES_RESOURCE | TAKES_STREAM | TAKES_FUTURE))
        canon->type = decoder_type_index(decoder, traits & TAKES_RESOURCE ? TYPE_RESOURCE
                                                  : traits & TAKES_STREAM ? TYPE_STREAM
                                                                          : TYPE_FUTURE);
    if (traits & TAKES_RESULT)
        canon->type = decode_result_list(decoder);
    if (traits & TAKES_SLOT)
        canon->index = read_context_slot(decoder);
    if (traits & TAKES_TABLE) {
        decoder_reference(decoder, SORT_CORE_TYPE);
        decoder_reference(decoder, SORT_CORE_TABLE);
    }
    if (traits & TAKES_ASYNC)
        canon->options.is_async = decoder_flag(decoder, "flag `async`");
    if (traits & TAKES_CANCELLABLE)
        canon->options.is_cancellable = decoder_flag(decoder, "flag `cancellable`");
    if (traits & TAKES_MEMORY)
        canon->options.memory = read_memory(decoder);
    if (traits & TAKES_OPTIONS)
        read_options(decoder, &canon->options);
}

static void read_builtin(struct decoder *decoder, struct canon *canon)
{
    const struct canon_options *options = &canon->options;
    uint32_t traits = canon_forms[canon->opcode].traits;
    if (traits & NEEDS_ERROR_CONTEXT)
        decoder_refuse(decoder, "error contexts");
    if (traits & NEEDS_SHARED_THREADS)
        decoder_refuse(decoder, "shared-everything threads");
    need_gated(decoder, traits & NEEDS_THREADS, "cooperative threads");
    read_immediates(decoder, canon, traits);
    check_options(decoder, canon);
    need_gated(decoder, traits & TAKES_ASYNC && options->is_async, "more async built-ins (cancelling with `async`)");
    if (traits & SEES_REPRESENTATION && !canon->type->abstract->is_defined_here)
        DECODER_INVALID(decoder, "%s needs a resource that this component defines", canon_forms[canon->opcode].name);
    if (canon->opcode == CANON_TASK_RETURN) {
        forbid(decoder, options->is_async, "async", "on task.return");
        forbid(decoder, options->realloc != CANON_NONE, "realloc", "on task.return");
        require(decoder, uses_memory(canon->type, MAX_FLAT_PARAMETERS), options->memory, "memory");
    } else if (traits & TAKES_OPTIONS) {
        need_gated(decoder, !options->is_async, "more async built-ins (reading and writing without `async`)");
        require(decoder, canon->type->element, options->memory, "memory");
        require(decoder, traits & IS_READER && has_pointers(canon->type->element), options->realloc, "realloc");
    }
}

void decode_canon(struct decoder *decoder)
{
    struct canon *canon = ARENA_NEW(decoder->arena, struct canon);
    canon->opcode = reader_byte(&decoder->reader);
    if (canon->opcode >= CANON_OPCODE_COUNT || !canon_forms[canon->opcode].name ||
        canon_forms[canon->opcode].traits & IS_FOR_ADAPTERS)
        decoder_reject_byte(decoder, "canonical definition");
    canon->options = CANON_NO_OPTIONS;
    if (canon->opcode == CANON_LIFT) {
        read_lift(decoder, canon);
        scope_define(decoder, (struct definition){DEFINE_CANON, SORT_FUNCTION, canon->type, .canon = canon});
        return;
    }
    (canon->opcode == CANON_LOWER ? read_lower : read_builtin)(decoder, canon);
    const struct component_type *type = core_function_type(decoder->typing, canon_signature(canon).text);
    scope_define(decoder, (struct definition){DEFINE_CANON, SORT_CORE_FUNCTION, type, .canon = canon});
}
