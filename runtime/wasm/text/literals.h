/* The numbers of the text format. */
#pragma once

#include "runtime/wasm/text/lexer.h"

enum number_status { NUMBER_OK, NUMBER_MALFORMED, NUMBER_OUT_OF_RANGE };

/* Digits in base 10 or 16, with single underscores between them. */
enum number_status literal_parse_digits(struct bytes text, unsigned base, uint64_t *value);

bool literal_at_unsigned(const struct lexer *lexer);
uint64_t literal_take_unsigned(struct lexer *lexer, unsigned bits);
/* A word such as "offset=8", if the next one starts with `prefix`. */
bool literal_accept_keyed_number(struct lexer *lexer, const char *prefix, uint64_t *value);

/* The type of a scalar, or of the lanes of a vector. */
struct number_type {
    unsigned bits;
    bool is_float;
};

/* Returns its bits, zero-extended. An integer may be written signed or unsigned. */
uint64_t literal_take_number(struct lexer *lexer, struct number_type type);
/* A word such as "i32x4". */
struct number_type literal_take_vector_shape(struct lexer *lexer);
