#include "tests/wast/expect.h"

#include <inttypes.h>

static unsigned bits_of(enum value_kind kind)
{
    return kind == VALUE_V128 ? 128 : kind == VALUE_I64 || kind == VALUE_F64 ? 64 : 32;
}

static uint64_t lane_of(const uint8_t *bytes, unsigned bits, unsigned lane)
{
    uint64_t value = 0;
    memcpy(&value, bytes + lane * bits / 8, bits / 8);
    return value;
}

static bool lane_matches(const struct pattern *pattern, const struct value *value, unsigned lane)
{
    unsigned bits = pattern->lane.bits;
    uint64_t actual = lane_of(value->v128, bits, lane);
    if (!pattern->lane.is_float || pattern->nans[lane] == NAN_NOT_A_PATTERN)
        return actual == lane_of(pattern->bytes, bits, lane);
    uint64_t quiet_nan = bits == 32 ? 0x7fc00000 : 0x7ff8000000000000, all_but_sign = UINT64_MAX >> (65 - bits);
    return (actual & (pattern->nans[lane] == NAN_CANONICAL ? all_but_sign : quiet_nan)) == quiet_nan;
}

static bool value_matches(const struct pattern *pattern, const struct value *value)
{
    if (pattern->kind != value->kind)
        return false;
    if (value->kind == VALUE_REF)
        return pattern->reference_kinds >> value_reference_kind(*value) & 1 &&
               (!pattern->has_number || value_host_number(*value) == pattern->number);
    for (unsigned lane = 0; lane < bits_of(value->kind) / pattern->lane.bits; lane++)
        if (!lane_matches(pattern, value, lane))
            return false;
    return true;
}

static bool results_match(const struct command *command, const struct outcome *outcome)
{
    if (command->results.count != outcome->result_count)
        return false;
    for (uint32_t i = 0; i < outcome->result_count; i++) {
        const struct pattern *pattern = &command->results.items[i];
        while (pattern && !value_matches(pattern, &outcome->results[i]))
            pattern = pattern->alternative;
        if (!pattern)
            return false;
    }
    return true;
}

/* The suite's messages are those of the reference interpreter. What follows a colon is its own detail, and so is the
 * index after a trap's cause. How it words a malformed module depends on how it parses, so there the kind suffices. */
static bool message_matches(const struct command *command, const struct fault *fault)
{
    if (command->fault == FAULT_MALFORMED || command->message.size == 0)
        return true;
    const uint8_t *text = command->message.data, *colon = memchr(text, ':', command->message.size);
    size_t size = colon ? (size_t)(colon - text) : command->message.size;
    while (command->fault == FAULT_TRAP && size > 1 &&
           (text[size - 1] == ' ' || lexer_digit_value(text[size - 1]) < 10))
        size--;
    return memmem(fault->message, strlen(fault->message), text, size);
}

static void describe_reference(struct buffer *text, struct value value)
{
    static const char *const names[] = {
        [REFERENCE_NULL] = "null",   [REFERENCE_I31] = "i31",       [REFERENCE_STRUCT] = "struct",
        [REFERENCE_ARRAY] = "array", [REFERENCE_FUNCTION] = "func", [REFERENCE_EXCEPTION] = "exn",
        [REFERENCE_WEAK] = "extern", [REFERENCE_HOST] = "host",
    };
    enum reference_kind kind = value_reference_kind(value);
    buffer_printf(text, " (ref.%s", names[kind]);
    if (kind == REFERENCE_HOST)
        buffer_printf(text, " %" PRIu64, value_host_number(value));
    buffer_printf(text, ")");
}

static void describe_value(struct buffer *text, struct value value)
{
    switch (value.kind) {
    case VALUE_I32: buffer_printf(text, " (i32.const %d)", value.i32); break;
    case VALUE_I64: buffer_printf(text, " (i64.const %" PRId64 ")", value.i64); break;
    case VALUE_F32: buffer_printf(text, " (f32.const %a (;0x%08x;))", value.f32, value.i32); break;
    case VALUE_F64: buffer_printf(text, " (f64.const %a (;0x%016" PRIx64 ";))", value.f64, value.i64); break;
    case VALUE_V128:
        buffer_printf(text, " (v128.const i32x4");
        for (unsigned lane = 0; lane < 4; lane++)
            buffer_printf(text, " 0x%08" PRIx64, lane_of(value.v128, 32, lane));
        buffer_printf(text, ")");
        break;
    case VALUE_REF: describe_reference(text, value); break;
    }
}

static void describe_fault(struct buffer *text, enum fault_kind kind, struct bytes message)
{
    buffer_printf(text, " %s", fault_kind_name(kind));
    if (message.size)
        buffer_printf(text, " \"%.*s\"", (int)message.size, message.data);
}

static void complain(const struct command *command, const struct outcome *outcome, struct buffer *text)
{
    buffer_printf(text, "expected");
    if (command->results.count == 0)
        describe_fault(text, command->fault, command->message);
    VECTOR_EACH(pattern, &command->results)
        buffer_printf(text, " %.*s", (int)pattern->text.size, pattern->text.data);
    buffer_printf(text, ", got");
    if (outcome->result_count == 0)
        describe_fault(text, outcome->fault.kind, bytes_of_string(outcome->fault.message));
    for (uint32_t i = 0; i < outcome->result_count; i++)
        describe_value(text, outcome->results[i]);
}

bool expect_outcome(const struct command *command, const struct outcome *outcome, struct buffer *complaint)
{
    if (outcome->fault.kind == command->fault && message_matches(command, &outcome->fault) &&
        (!command->checks_results || results_match(command, outcome)))
        return true;
    complain(command, outcome, complaint);
    return false;
}
