#include "runtime/wasm/text/literals.h"

#include <stdlib.h>

static void drop(struct bytes *text, size_t size)
{
    text->data += size;
    text->size -= size;
}

static bool drop_prefix(struct bytes *text, const char *prefix)
{
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0)
        return false;
    drop(text, size);
    return true;
}

/* Returns whether it was a minus. */
static bool drop_sign(struct bytes *text)
{
    return !drop_prefix(text, "+") && drop_prefix(text, "-");
}

/* Returns whether there were any. */
static bool drop_digits(struct bytes *text, unsigned base)
{
    size_t size = 0;
    for (size_t next = 0; next < text->size && lexer_digit_value(text->data[next]) < base;) {
        size = next + 1;
        next = size + (size < text->size && text->data[size] == '_');
    }
    drop(text, size);
    return size > 0;
}

enum number_status literal_parse_digits(struct bytes text, unsigned base, uint64_t *value)
{
    struct bytes rest = text;
    *value = 0;
    if (!drop_digits(&rest, base) || rest.size)
        return NUMBER_MALFORMED;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '_' && (__builtin_mul_overflow(*value, base, value) ||
                                    __builtin_add_overflow(*value, lexer_digit_value(text.data[i]), value)))
            return NUMBER_OUT_OF_RANGE;
    return NUMBER_OK;
}

static uint64_t all_ones(unsigned bits)
{
    return UINT64_MAX >> (64 - bits);
}

static enum number_status parse_unsigned(struct bytes text, uint64_t most, uint64_t *value)
{
    unsigned base = drop_prefix(&text, "0x") ? 16 : 10;
    enum number_status status = literal_parse_digits(text, base, value);
    return status == NUMBER_OK && *value > most ? NUMBER_OUT_OF_RANGE : status;
}

static enum number_status parse_integer(struct bytes text, unsigned bits, uint64_t *value)
{
    struct bytes magnitude = text;
    bool is_negative = drop_sign(&magnitude);
    uint64_t most = magnitude.size == text.size ? all_ones(bits) : all_ones(bits - 1) + is_negative;
    enum number_status status = parse_unsigned(magnitude, most, value);
    if (is_negative)
        *value = -*value & all_ones(bits);
    return status;
}

static bool is_finite_float(struct bytes text)
{
    bool is_hexadecimal = drop_prefix(&text, "0x");
    unsigned base = is_hexadecimal ? 16 : 10;
    if (!drop_digits(&text, base))
        return false;
    if (drop_prefix(&text, "."))
        drop_digits(&text, base);
    if (drop_prefix(&text, is_hexadecimal ? "p" : "e") || drop_prefix(&text, is_hexadecimal ? "P" : "E")) {
        drop_sign(&text);
        if (!drop_digits(&text, 10))
            return false;
    }
    return text.size == 0;
}

/* The bits of the nearest float. */
static uint64_t round_to_float(struct arena *arena, struct bytes text, unsigned bits)
{
    char *plain = arena_alloc(arena, text.size + 1);
    for (size_t from = 0, to = 0; from < text.size; from++)
        if (text.data[from] != '_')
            plain[to++] = (char)text.data[from];
    union {
        uint64_t bits;
        float f32;
        double f64;
    } number = {0};
    if (bits == 32)
        number.f32 = strtof(plain, NULL);
    else
        number.f64 = strtod(plain, NULL);
    return number.bits & all_ones(bits);
}

static enum number_status parse_magnitude(struct arena *arena, struct bytes text, unsigned bits, uint64_t *value)
{
    uint64_t fraction = all_ones(bits == 32 ? 23 : 52), infinity = all_ones(bits - 1) & ~fraction;
    if (bytes_equal(text, bytes_of_string("inf"))) {
        *value = infinity;
        return NUMBER_OK;
    }
    if (bytes_equal(text, bytes_of_string("nan"))) {
        *value = infinity | (fraction + 1) / 2;
        return NUMBER_OK;
    }
    if (drop_prefix(&text, "nan:0x")) {
        uint64_t payload;
        enum number_status status = literal_parse_digits(text, 16, &payload);
        *value = infinity | payload;
        return status == NUMBER_OK && (payload == 0 || payload > fraction) ? NUMBER_OUT_OF_RANGE : status;
    }
    if (!is_finite_float(text))
        return NUMBER_MALFORMED;
    *value = round_to_float(arena, text, bits);
    return *value == infinity ? NUMBER_OUT_OF_RANGE : NUMBER_OK;
}

static enum number_status parse_float(struct arena *arena, struct bytes text, unsigned bits, uint64_t *value)
{
    uint64_t sign = drop_sign(&text);
    enum number_status status = parse_magnitude(arena, text, bits, value);
    *value |= sign << (bits - 1);
    return status;
}

static void finish_number(struct lexer *lexer, enum number_status status, const char *wanted)
{
    if (status == NUMBER_MALFORMED)
        lexer_expected(lexer, wanted);
    if (status == NUMBER_OUT_OF_RANGE)
        lexer_reject(lexer, "constant out of range:");
    lexer_advance(lexer);
}

bool literal_at_unsigned(const struct lexer *lexer)
{
    return lexer_at_token(lexer, TOKEN_WORD) && lexer_digit_value(lexer->token.text.data[0]) < 10;
}

uint64_t literal_take_unsigned(struct lexer *lexer, unsigned bits)
{
    uint64_t value;
    finish_number(lexer, parse_unsigned(lexer->token.text, all_ones(bits), &value), "an unsigned integer");
    return value;
}

bool literal_accept_keyed_number(struct lexer *lexer, const char *prefix, uint64_t *value)
{
    struct bytes text = lexer->token.text;
    if (!drop_prefix(&text, prefix))
        return false;
    finish_number(lexer, parse_unsigned(text, UINT64_MAX, value), "an unsigned integer after the '='");
    return true;
}

uint64_t literal_take_number(struct lexer *lexer, struct number_type type)
{
    uint64_t value = 0;
    if (type.is_float)
        finish_number(lexer, parse_float(lexer->arena, lexer->token.text, type.bits, &value), "a number");
    else
        finish_number(lexer, parse_integer(lexer->token.text, type.bits, &value), "an integer");
    return value;
}

struct number_type literal_take_vector_shape(struct lexer *lexer)
{
    static const struct {
        const char *name;
        struct number_type lane;
    } shapes[] = {
        {"i8x16", {8, false}},  {"i16x8", {16, false}}, {"i32x4", {32, false}},
        {"i64x2", {64, false}}, {"f32x4", {32, true}},  {"f64x2", {64, true}},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (lexer_accept_word(lexer, shapes[i].name))
            return shapes[i].lane;
    lexer_expected(lexer, "a shape such as i32x4");
}
