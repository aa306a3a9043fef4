/* What a line means in a file of tokens, and in one of variables. */
#include "daemon/bundle/secrets.h"

#include "base/memory.h"
#include "config/lines.h"

#include <ctype.h>

struct grant {
    enum role role;
    const char *tenant;
    struct index *tokens;
};

static bool is_secret(const char *text)
{
    size_t size = 0;
    while (isgraph((unsigned char)text[size]))
        size++;
    return !text[size] && size >= TOKEN_SHORTEST && size <= TOKEN_LONGEST;
}

static bool read_token(char *line, void *context, struct fault *fault)
{
    const struct grant *grant = context;
    char hash[DIGEST_SIZE];
    if (!is_secret(line))
        return fault_set(fault, FAULT_ARGUMENT, "a token is %d to %d ASCII characters, without spaces", TOKEN_SHORTEST,
                         TOKEN_LONGEST);
    digest_of(bytes_of_string(line), hash);
    if (!index_reserve(grant->tokens, 1, fault))
        return false;
    const struct token *twin = index_find(grant->tokens, hash);
    if (twin && twin->role == grant->role && strcmp(twin->tenant, grant->tenant) == 0)
        return true;
    if (twin)
        return fault_set(fault, FAULT_ARGUMENT, "this token is also declared with other rights (%s%s%s)",
                         token_role_name(twin->role), *twin->tenant ? " of " : "", twin->tenant);
    struct token *token = token_new(hash, grant->role, grant->tenant, fault);
    if (!token)
        return false;
    token->is_declared = true;
    index_insert(grant->tokens, token);
    return true;
}

bool secrets_read_tokens(const char *path, enum role role, const char *tenant, struct index *tokens,
                         struct fault *fault)
{
    if (!path || !*path)
        return true;
    return lines_read(path, read_token, &(struct grant){role, tenant, tokens}, fault);
}

static bool is_comment(const char *text)
{
    size_t blanks = strspn(text, " \t");
    return blanks && text[blanks] == '#';
}

/* Takes off the quotes around a whole value, and a comment after them. Returns NULL if a quote is never closed. */
static char *unquote(char *value)
{
    if (*value != '"' && *value != '\'')
        return value;
    char *first = strchr(value + 1, *value), *last = strrchr(value + 1, *value);
    if (!first)
        return NULL;
    char *closing = !last[1] ? last : is_comment(first + 1) ? first : is_comment(last + 1) ? last : NULL;
    if (!closing)
        return value;
    *closing = 0;
    return value + 1;
}

static bool read_variable(char *line, void *context, struct fault *fault)
{
    struct buffer *environment = context;
    char *rest = lines_after(line, "export ");
    const char *key = lines_trim(strsep(&rest, "="));
    if (!rest || !*key || strpbrk(key, " \t"))
        return fault_set(fault, FAULT_ARGUMENT, "expected KEY=VALUE");
    const char *value = unquote(lines_trim(rest));
    if (!value)
        return fault_set(fault, FAULT_ARGUMENT, "the value's quote is not closed; a value is one line");
    buffer_printf(environment, "%s=%s", key, value);
    buffer_append_byte(environment, 0);
    return environment->failed ? memory_fail(fault) : true;
}

bool secrets_read_environment(const char *path, struct buffer *environment, struct fault *fault)
{
    if (!path || !*path)
        return true;
    return lines_read(path, read_variable, environment, fault);
}
