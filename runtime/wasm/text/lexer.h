/* The tokens of the text format, read one ahead. Comments and annotations count as white space. A copy of a lexer can
 * look further ahead, or come back later. Under arena_run: whatever is wrong is FAULT_MALFORMED, with its place. */
#pragma once

#include "runtime/wasm/module.h"

enum token_kind {
    TOKEN_END,
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_WORD, /* A keyword or a number. */
    TOKEN_ID,
    TOKEN_STRING,
    TOKEN_RESERVED,
};

struct text_place {
    uint32_t line, column;
};

struct token {
    enum token_kind kind;
    struct text_place place;
    struct bytes text; /* As written. */
};

struct lexer {
    struct token token; /* The next one. */
    struct arena *arena;
    const uint8_t *at, *end;
    const uint8_t *column_base; /* `at` is this many characters into its line. */
    uint32_t line;
    uint32_t polled_span; /* Which stretch of the text it was in when it last asked the watchdog. */
    const struct wasm_watchdog *watchdog;
};

/* `watchdog` may be NULL. */
struct lexer lexer_open(struct arena *arena, struct bytes text, const struct wasm_watchdog *watchdog);
void lexer_advance(struct lexer *lexer);
/* Makes a token that was read before, from its `text.data` and `place`, the next one. */
void lexer_go_to(struct lexer *lexer, const uint8_t *token, struct text_place place);

_Noreturn void lexer_fail_at(const struct lexer *lexer, struct text_place place, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Fails at the next token, and shows it after `problem`. */
_Noreturn void lexer_reject(const struct lexer *lexer, const char *problem);
_Noreturn void lexer_expected(const struct lexer *lexer, const char *wanted);

static inline bool lexer_at_token(const struct lexer *lexer, enum token_kind kind)
{
    return lexer->token.kind == kind;
}

static inline bool lexer_at_word(const struct lexer *lexer, const char *word)
{
    return lexer_at_token(lexer, TOKEN_WORD) && bytes_equal(lexer->token.text, bytes_of_string(word));
}

/* Whether a parenthesis and this word come next. */
bool lexer_at_list(const struct lexer *lexer, const char *word);

/* These move past what they ask for, if it is there. */
bool lexer_accept_token(struct lexer *lexer, enum token_kind kind);
bool lexer_accept_word(struct lexer *lexer, const char *word);
bool lexer_accept_list(struct lexer *lexer, const char *word);
/* The identifier's name, without the dollar sign. Empty if there is none. */
struct bytes lexer_accept_id(struct lexer *lexer);

/* These fail if it is not. */
void lexer_expect_open(struct lexer *lexer);
void lexer_expect_close(struct lexer *lexer);
void lexer_expect_list(struct lexer *lexer, const char *word);
struct bytes lexer_take_string(struct lexer *lexer);
/* A string that is valid UTF-8. */
struct bytes lexer_take_name(struct lexer *lexer);

/* Moves up to the parenthesis that closes the current list. */
void lexer_skip_to_close(struct lexer *lexer);

/* The value of a hexadecimal digit, or 16. */
unsigned lexer_digit_value(uint8_t character);
