#include "runtime/wasm/text/lexer.h"

#include "base/utf8.h"
#include "runtime/wasm/text/literals.h"

enum { BYTES_BETWEEN_POLLS = 1 << 18 };

/* Failing. */

void lexer_fail_at(const struct lexer *lexer, struct text_place place, const char *format, ...)
{
    struct fault cause;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&cause, FAULT_MALFORMED, format, arguments);
    va_end(arguments);
    arena_fail(lexer->arena, FAULT_MALFORMED, "%s at line %u, column %u", cause.message, place.line, place.column);
}

void lexer_reject(const struct lexer *lexer, const char *problem)
{
    lexer_fail_at(lexer, lexer->token.place, "%s %s", problem, wasm_printable(lexer->token.text).text);
}

void lexer_expected(const struct lexer *lexer, const char *wanted)
{
    if (lexer_at_token(lexer, TOKEN_END))
        lexer_fail_at(lexer, lexer->token.place, "unexpected end of the text, expected %s", wanted);
    lexer_fail_at(lexer, lexer->token.place, "unexpected token '%s', expected %s",
                  wasm_printable(lexer->token.text).text, wanted);
}

/* Characters. */

static struct text_place here(const struct lexer *lexer)
{
    return (struct text_place){lexer->line, (uint32_t)(lexer->at - lexer->column_base) + 1};
}

static bool looking_at(const struct lexer *lexer, char first, char second)
{
    return lexer->end - lexer->at >= 2 && lexer->at[0] == (uint8_t)first && lexer->at[1] == (uint8_t)second;
}

static void skip_character(struct lexer *lexer)
{
    uint8_t byte = *lexer->at;
    if (byte >= 0x80) {
        size_t size = utf8_character_size((struct bytes){lexer->at, (size_t)(lexer->end - lexer->at)});
        if (size == 0)
            lexer_fail_at(lexer, here(lexer), "malformed UTF-8 encoding");
        lexer->at += size;
        lexer->column_base += size - 1;
        return;
    }
    bool ends_line = byte == '\n' || (byte == '\r' && !looking_at(lexer, '\r', '\n'));
    lexer->at++;
    if (ends_line) {
        lexer->line++;
        lexer->column_base = lexer->at;
    }
}

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

static bool is_word_character(uint8_t byte)
{
    switch (byte) {
    case '"':
    case '(':
    case ')':
    case ',':
    case ';':
    case '[':
    case ']':
    case '{':
    case '}': return false;
    default: return byte > ' ' && byte <= '~';
    }
}

unsigned lexer_digit_value(uint8_t character)
{
    if (character >= '0' && character <= '9')
        return character - '0';
    character |= 'a' - 'A';
    return character >= 'a' && character <= 'f' ? character - 'a' + 10 : 16;
}

/* Strings. */

/* Reads what follows "\u". Returns how many bytes it stands for, or 0. */
static size_t scan_unicode_escape(struct lexer *lexer, uint8_t bytes[UTF8_MAX_SIZE])
{
    const uint8_t *digits = lexer->at + 1, *close = memchr(lexer->at, '}', (size_t)(lexer->end - lexer->at));
    uint64_t character;
    if (!close || *lexer->at != '{' ||
        literal_parse_digits((struct bytes){digits, (size_t)(close - digits)}, 16, &character) != NUMBER_OK)
        return 0;
    lexer->at = close + 1;
    return utf8_encode(character, bytes);
}

/* Reads what follows a backslash. Returns how many bytes it stands for, or 0. */
static size_t scan_escape(struct lexer *lexer, uint8_t bytes[UTF8_MAX_SIZE])
{
    if (lexer->end - lexer->at < 2)
        return 0;
    uint8_t first = *lexer->at++;
    switch (first) {
    case 't': bytes[0] = '\t'; return 1;
    case 'n': bytes[0] = '\n'; return 1;
    case 'r': bytes[0] = '\r'; return 1;
    case '"':
    case '\'':
    case '\\': bytes[0] = first; return 1;
    case 'u': return scan_unicode_escape(lexer, bytes);
    default: break;
    }
    unsigned high = lexer_digit_value(first), low = lexer_digit_value(*lexer->at++);
    bytes[0] = (uint8_t)(high << 4 | low);
    return high < 16 && low < 16;
}

/* Moves past a string and returns the size of its contents, which it also writes if `contents` is not NULL. */
static size_t scan_string(struct lexer *lexer, uint8_t *contents)
{
    struct text_place start = here(lexer);
    size_t total = 0;
    for (lexer->at++; lexer->at < lexer->end && *lexer->at != '\n' && *lexer->at != '\r';) {
        struct text_place place = here(lexer);
        uint8_t escaped[UTF8_MAX_SIZE];
        struct bytes piece = {lexer->at, 0};
        skip_character(lexer);
        if (*piece.data == '"')
            return total;
        if (*piece.data < ' ' || *piece.data == 0x7f)
            lexer_fail_at(lexer, place, "illegal character 0x%02x in a string", *piece.data);
        piece.size = (size_t)(lexer->at - piece.data);
        if (*piece.data == '\\')
            piece = (struct bytes){escaped, scan_escape(lexer, escaped)};
        if (piece.size == 0)
            lexer_fail_at(lexer, place, "illegal escape in a string");
        if (contents)
            memcpy(contents + total, piece.data, piece.size);
        total += piece.size;
    }
    lexer_fail_at(lexer, start, "unclosed string");
}

/* `quoted` has been scanned before. */
static struct bytes unquote(struct arena *arena, struct bytes quoted)
{
    if (!memchr(quoted.data, '\\', quoted.size))
        return (struct bytes){quoted.data + 1, quoted.size - 2};
    struct lexer string = {
        .arena = arena, .at = quoted.data, .end = quoted.data + quoted.size, .column_base = quoted.data};
    uint8_t *contents = arena_alloc(arena, quoted.size);
    return (struct bytes){contents, scan_string(&string, contents)};
}

/* The name in `$name`, `$"name"`, `@name` or `@"name"`. */
static struct bytes name_after_sigil(const struct lexer *lexer, const char *problem_if_empty)
{
    struct bytes name = {lexer->token.text.data + 1, lexer->token.text.size - 1};
    if (name.size && name.data[0] == '"')
        name = unquote(lexer->arena, name);
    if (name.size == 0)
        lexer_fail_at(lexer, lexer->token.place, "%s", problem_if_empty);
    if (!utf8_is_valid(name))
        lexer_reject(lexer, "malformed UTF-8 encoding in");
    return name;
}

/* Tokens. */

static void skip_block_comment(struct lexer *lexer)
{
    struct text_place start = here(lexer);
    size_t depth = 0;
    do {
        if (lexer->at == lexer->end)
            lexer_fail_at(lexer, start, "unclosed comment");
        bool opens = looking_at(lexer, '(', ';');
        if (opens || looking_at(lexer, ';', ')')) {
            depth = opens ? depth + 1 : depth - 1;
            lexer->at += 2;
        } else {
            skip_character(lexer);
        }
    } while (depth > 0);
}

static void skip_space(struct lexer *lexer)
{
    while (lexer->at < lexer->end) {
        if (*lexer->at == ' ')
            lexer->at++;
        else if (is_space(*lexer->at))
            skip_character(lexer);
        else if (looking_at(lexer, '(', ';'))
            skip_block_comment(lexer);
        else if (looking_at(lexer, ';', ';'))
            for (uint32_t line = lexer->line; lexer->at < lexer->end && lexer->line == line;)
                skip_character(lexer);
        else
            return;
    }
}

static bool at_separator(const struct lexer *lexer)
{
    return lexer->at == lexer->end || is_space(*lexer->at) || *lexer->at == '(' || *lexer->at == ')' ||
           looking_at(lexer, ';', ';');
}

static void skip_to_separator(struct lexer *lexer)
{
    while (!at_separator(lexer)) {
        struct text_place place = here(lexer);
        uint8_t byte = *lexer->at;
        if (byte == '"') {
            scan_string(lexer, NULL);
            continue;
        }
        skip_character(lexer);
        if (byte < ' ' || byte > '~')
            lexer_fail_at(lexer, place, "illegal character 0x%02x", byte);
    }
}

/* Everything up to the next separator is one token, which is reserved unless it has one of the known forms. */
static enum token_kind scan_atom(struct lexer *lexer)
{
    uint8_t first = *lexer->at;
    enum token_kind kind = first == '"' ? TOKEN_STRING : first == '$' ? TOKEN_ID : TOKEN_WORD;
    lexer->at += looking_at(lexer, '$', '"') || looking_at(lexer, '@', '"');
    if (*lexer->at == '"')
        scan_string(lexer, NULL);
    else
        while (lexer->at < lexer->end && is_word_character(*lexer->at))
            lexer->at++;
    if (at_separator(lexer))
        return kind;
    skip_to_separator(lexer);
    return TOKEN_RESERVED;
}

static void scan_token(struct lexer *lexer)
{
    uint32_t span = (uint32_t)((lexer->end - lexer->at) / BYTES_BETWEEN_POLLS);
    if (UNLIKELY(span != lexer->polled_span))
        wasm_watchdog_check(lexer->watchdog, lexer->arena);
    lexer->polled_span = span;

    skip_space(lexer);
    struct token *token = &lexer->token;
    token->place = here(lexer);
    token->text.data = lexer->at;
    if (lexer->at == lexer->end)
        token->kind = TOKEN_END;
    else if (*lexer->at == '(' || *lexer->at == ')')
        token->kind = *lexer->at++ == '(' ? TOKEN_OPEN : TOKEN_CLOSE;
    else
        token->kind = scan_atom(lexer);
    token->text.size = (size_t)(lexer->at - token->text.data);
}

static void skip_annotation(struct lexer *lexer)
{
    struct text_place start = lexer->token.place;
    scan_token(lexer);
    if (lexer_at_token(lexer, TOKEN_WORD))
        name_after_sigil(lexer, "empty annotation id");
    for (size_t depth = 1; depth > 0;) {
        scan_token(lexer);
        if (lexer_at_token(lexer, TOKEN_END))
            lexer_fail_at(lexer, start, "unclosed annotation");
        depth = depth + lexer_at_token(lexer, TOKEN_OPEN) - lexer_at_token(lexer, TOKEN_CLOSE);
    }
}

void lexer_advance(struct lexer *lexer)
{
    for (scan_token(lexer); lexer_at_token(lexer, TOKEN_OPEN) && lexer->at < lexer->end && *lexer->at == '@';
         scan_token(lexer))
        skip_annotation(lexer);
}

void lexer_go_to(struct lexer *lexer, const uint8_t *token, struct text_place place)
{
    lexer->at = token;
    lexer->line = place.line;
    lexer->column_base = token - (place.column - 1);
    lexer_advance(lexer);
}

struct lexer lexer_open(struct arena *arena, struct bytes text, const struct wasm_watchdog *watchdog)
{
    static const uint8_t byte_order_mark[] = {0xef, 0xbb, 0xbf};
    const uint8_t *start = text.data;
    if (text.size >= sizeof byte_order_mark && memcmp(start, byte_order_mark, sizeof byte_order_mark) == 0)
        start += sizeof byte_order_mark;
    struct lexer lexer = {.arena = arena,
                          .at = start,
                          .end = text.data + text.size,
                          .column_base = start,
                          .line = 1,
                          .watchdog = watchdog};
    lexer_advance(&lexer);
    return lexer;
}

/* Parsing. */

bool lexer_accept_token(struct lexer *lexer, enum token_kind kind)
{
    if (!lexer_at_token(lexer, kind))
        return false;
    lexer_advance(lexer);
    return true;
}

bool lexer_accept_word(struct lexer *lexer, const char *word)
{
    return lexer_at_word(lexer, word) && lexer_accept_token(lexer, TOKEN_WORD);
}

bool lexer_at_list(const struct lexer *lexer, const char *word)
{
    if (!lexer_at_token(lexer, TOKEN_OPEN))
        return false;
    struct lexer ahead = *lexer;
    lexer_advance(&ahead);
    return lexer_at_word(&ahead, word);
}

bool lexer_accept_list(struct lexer *lexer, const char *word)
{
    return lexer_at_list(lexer, word) && lexer_accept_token(lexer, TOKEN_OPEN) && lexer_accept_token(lexer, TOKEN_WORD);
}

struct bytes lexer_accept_id(struct lexer *lexer)
{
    if (!lexer_at_token(lexer, TOKEN_ID))
        return (struct bytes){0};
    struct bytes name = name_after_sigil(lexer, "empty identifier");
    lexer_advance(lexer);
    return name;
}

void lexer_expect_open(struct lexer *lexer)
{
    if (!lexer_accept_token(lexer, TOKEN_OPEN))
        lexer_expected(lexer, "'('");
}

void lexer_expect_close(struct lexer *lexer)
{
    if (!lexer_accept_token(lexer, TOKEN_CLOSE))
        lexer_expected(lexer, "')'");
}

void lexer_expect_list(struct lexer *lexer, const char *word)
{
    if (!lexer_accept_list(lexer, word))
        lexer_expected(lexer, arena_format(lexer->arena, "(%s ...)", word));
}

struct bytes lexer_take_string(struct lexer *lexer)
{
    struct bytes quoted = lexer->token.text;
    if (!lexer_accept_token(lexer, TOKEN_STRING))
        lexer_expected(lexer, "a string");
    return unquote(lexer->arena, quoted);
}

struct bytes lexer_take_name(struct lexer *lexer)
{
    struct text_place place = lexer->token.place;
    struct bytes name = lexer_take_string(lexer);
    if (!utf8_is_valid(name))
        lexer_fail_at(lexer, place, "malformed UTF-8 encoding in a name");
    return name;
}

void lexer_skip_to_close(struct lexer *lexer)
{
    for (size_t depth = 0; depth > 0 || !lexer_at_token(lexer, TOKEN_CLOSE); lexer_advance(lexer)) {
        if (lexer_at_token(lexer, TOKEN_END))
            lexer_expected(lexer, "')'");
        depth = depth + lexer_at_token(lexer, TOKEN_OPEN) - lexer_at_token(lexer, TOKEN_CLOSE);
    }
}
