/* Arguments and results, and the literals that may stand for arguments. */
#include "worker/values.h"

#include "proto/message.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

static void describe_types(struct buffer *out, const wasm_type *types, uint32_t count)
{
    buffer_printf(out, "(");
    for (uint32_t i = 0; i < count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", wasm_type_name(types[i]).text);
    buffer_printf(out, ")");
}

void values_describe_signature(struct buffer *out, const struct wasm_signature *signature)
{
    describe_types(out, signature->parameters, signature->parameter_count);
    buffer_printf(out, " -> ");
    describe_types(out, signature->results, signature->result_count);
}

static const struct wasm_signature *signature_of(const struct callee *callee)
{
    return wasm_function_signature(module_wasm(callee->module), callee->function.index);
}

static bool fail_count(const struct callee *callee, size_t given, struct fault *fault)
{
    struct buffer text = {0};
    values_describe_signature(&text, signature_of(callee));
    uint32_t wanted = callee->function.parameter_count;
    fault_set(fault, FAULT_ARGUMENT, "%.200s takes %u argument%s, not %zu: its type is %s", callee->name, wanted,
              wanted == 1 ? "" : "s", given, text.failed ? "long" : (const char *)text.data);
    buffer_free(&text);
    return false;
}

bool values_find_callee(struct callee *callee, const struct module *module, const char *name, size_t argument_count,
                        struct fault *fault)
{
    *callee = (struct callee){.module = module, .name = name};
    if (!module_find_function(module, bytes_of_string(name), &callee->function, fault))
        return false;
    return argument_count == callee->function.parameter_count || fail_count(callee, argument_count, fault);
}

/* Decimal or hexadecimal, signed or unsigned, as in the text format. */
static bool parse_integer(const char *text, unsigned bits, uint64_t *value)
{
    bool is_negative = text[0] == '-';
    text += is_negative || text[0] == '+';
    if (!isdigit((unsigned char)text[0]))
        return false;
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(text, &end, text[0] == '0' && tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
    *value = is_negative ? -magnitude : magnitude;
    return !errno && !*end && magnitude <= (is_negative ? UINT64_C(1) << (bits - 1) : UINT64_MAX >> (64 - bits));
}

static bool parse_float(const char *text, struct value *value)
{
    char *end;
    errno = 0;
    bool is_infinite;
    if (value->kind == VALUE_F32)
        is_infinite = isinf(value->f32 = strtof(text, &end));
    else
        is_infinite = isinf(value->f64 = strtod(text, &end));
    return end != text && !*end && !isspace((unsigned char)text[0]) && !(errno == ERANGE && is_infinite);
}

/* 32 hexadecimal digits: the bytes, lowest first. */
static bool parse_vector(const char *text, uint8_t bytes[16])
{
    if (strlen(text) != 32 || strspn(text, "0123456789abcdefABCDEF") != 32)
        return false;
    for (size_t i = 0; i < 16; i++)
        bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    return true;
}

static bool parse_number(const char *text, struct value *value)
{
    uint64_t bits = 0;
    bool is_valid;
    switch (value->kind) {
    case VALUE_I32:
        is_valid = parse_integer(text, 32, &bits);
        value->i32 = (int32_t)bits;
        return is_valid;
    case VALUE_I64:
        is_valid = parse_integer(text, 64, &bits);
        value->i64 = (int64_t)bits;
        return is_valid;
    case VALUE_V128: return parse_vector(text, value->v128);
    default: return parse_float(text, value);
    }
}

/* For all that needs no allocation. False if `from` is not of the kind that `to` has. */
static bool import_plain(const Tenure__V1__Value *from, wasm_type type, struct value *to)
{
    switch (from->kind_case) {
    case TENURE__V1__VALUE__KIND_I32: to->i32 = from->i32; return to->kind == VALUE_I32;
    case TENURE__V1__VALUE__KIND_I64: to->i64 = from->i64; return to->kind == VALUE_I64;
    case TENURE__V1__VALUE__KIND_F32: to->f32 = from->f32; return to->kind == VALUE_F32;
    case TENURE__V1__VALUE__KIND_F64: to->f64 = from->f64; return to->kind == VALUE_F64;
    case TENURE__V1__VALUE__KIND_V128:
        if (from->v128.len != sizeof to->v128)
            return false;
        memcpy(to->v128, from->v128.data, sizeof to->v128);
        return to->kind == VALUE_V128;
    case TENURE__V1__VALUE__KIND_NULL: return wasm_is_nullable(type);
    case TENURE__V1__VALUE__KIND_TEXT: return parse_number(from->text, to);
    default: return false;
    }
}

static bool fail_argument(const struct callee *callee, uint32_t parameter, const Tenure__V1__Value *given,
                          struct fault *fault)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(given->base.descriptor, given->kind_case);
    if (given->kind_case == TENURE__V1__VALUE__KIND_TEXT)
        fault_set(fault, FAULT_ARGUMENT, "\"%.100s\"", given->text);
    else if (given->kind_case == TENURE__V1__VALUE__KIND_V128)
        fault_set(fault, FAULT_ARGUMENT, "a v128 of %zu bytes", given->v128.len);
    else
        fault_set(fault, FAULT_ARGUMENT, "%s", field ? field->name : "an empty Value");
    return fault_prefix(fault, "argument %u of %.200s must be %s, not ", parameter + 1, callee->name,
                        wasm_type_name(signature_of(callee)->parameters[parameter]).text);
}

bool values_import(struct thread *thread, const struct callee *callee, uint32_t parameter,
                   const Tenure__V1__Value *from, struct value *to, struct fault *fault)
{
    wasm_type type = signature_of(callee)->parameters[parameter];
    *to = (struct value){.kind = value_kind_of(type), .ref = {NULL}};
    bool is_text = from->kind_case == TENURE__V1__VALUE__KIND_TEXT;
    if (wasm_is_nullable(type) && is_text && strcmp(from->text, "null") == 0)
        return true;
    if (wasm_is_ref(type) && (is_text || from->kind_case == TENURE__V1__VALUE__KIND_DATA)) {
        struct bytes data = is_text ? bytes_of_string(from->text) : bytes_of_field(from->data);
        return vm_new_bytes(thread, callee->module, callee->function.index, parameter, data, to, fault);
    }
    return import_plain(from, type, to) || fail_argument(callee, parameter, from, fault);
}

static bool export_reference(const struct value *from, Tenure__V1__Value *to)
{
    struct bytes data;
    if (value_reference_kind(*from) == REFERENCE_NULL) {
        to->kind_case = TENURE__V1__VALUE__KIND_NULL;
        to->null = true;
    } else if (value_bytes(*from, &data)) {
        to->kind_case = TENURE__V1__VALUE__KIND_DATA;
        to->data = field_of_bytes(data);
    }
    return to->kind_case != TENURE__V1__VALUE__KIND__NOT_SET;
}

#define EXPORT(to, KIND, field, value) ((to)->kind_case = TENURE__V1__VALUE__KIND_##KIND, (to)->field = (value))

bool values_export(const struct callee *callee, uint32_t result, const struct value *from, Tenure__V1__Value *to,
                   struct fault *fault)
{
    tenure__v1__value__init(to);
    switch (from->kind) {
    case VALUE_I32: EXPORT(to, I32, i32, from->i32); break;
    case VALUE_I64: EXPORT(to, I64, i64, from->i64); break;
    case VALUE_F32: EXPORT(to, F32, f32, from->f32); break;
    case VALUE_F64: EXPORT(to, F64, f64, from->f64); break;
    case VALUE_V128: EXPORT(to, V128, v128, field_of_bytes((struct bytes){from->v128, sizeof from->v128})); break;
    case VALUE_REF:
        return export_reference(from, to) ||
               fault_set(fault, FAULT_ARGUMENT,
                         "%.200s has run, but its result %u is a reference that no Value can hold: only null and "
                         "arrays of i8 can leave the guest",
                         callee->name, result + 1);
    }
    return true;
}
