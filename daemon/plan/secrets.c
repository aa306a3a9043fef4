/* Line-by-line files as people save them: with a BOM, CRLF, blank lines and comments. */
#include "daemon/plan/secrets.h"

#include "config/file.h"
#include "daemon/base/memory.h"

#include <ctype.h>

#define LARGEST_FILE MIB

typedef bool line_reader(char *line, void *context, struct fault *fault);

static char *after(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static char *trim(char *text)
{
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        *--end = 0;
    return text + strspn(text, " \t");
}

static bool split_lines(const char *path, char *text, line_reader *read, void *context, struct fault *fault)
{
    text = after(text, "\xef\xbb\xbf");
    for (unsigned number = 1; text; number++) {
        char *line = trim(strsep(&text, "\n"));
        if (*line && *line != '#' && !read(line, context, fault))
            return fault_prefix(fault, "%s:%u: ", path, number);
    }
    return true;
}

static bool read_lines(const char *path, line_reader *read, void *context, struct fault *fault)
{
    if (!path || !*path)
        return true;
    struct buffer text = {0};
    bool ok = file_read(path, LARGEST_FILE, &text, fault);
    if (ok && strlen((char *)text.data) != text.size)
        ok = fault_set(fault, FAULT_ARGUMENT, "%s holds a NUL; save it as UTF-8", path);
    ok = ok && split_lines(path, (char *)text.data, read, context, fault);
    buffer_free(&text);
    return ok;
}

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
    if (twin)
        return (twin->role == grant->role && strcmp(twin->tenant, grant->tenant) == 0) ||
               fault_set(fault, FAULT_ARGUMENT, "this token is also declared with other rights (%s%s%s)",
                         role_name(twin->role), *twin->tenant ? " of " : "", twin->tenant);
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
    return read_lines(path, read_token, &(struct grant){role, tenant, tokens}, fault);
}

static char *unquote(char *text)
{
    size_t size = strlen(text);
    if (size < 2 || !strchr("\"'", text[0]) || text[size - 1] != text[0])
        return text;
    text[size - 1] = 0;
    return text + 1;
}

static bool read_variable(char *line, void *context, struct fault *fault)
{
    struct buffer *environment = context;
    char *value = after(line, "export ");
    const char *key = trim(strsep(&value, "="));
    if (!value || !*key || strpbrk(key, " \t"))
        return fault_set(fault, FAULT_ARGUMENT, "expected KEY=VALUE");
    buffer_printf(environment, "%s=%s", key, unquote(trim(value)));
    buffer_append_byte(environment, 0);
    return !environment->failed || memory_fail(fault);
}

bool secrets_read_environment(const char *path, struct buffer *environment, struct fault *fault)
{
    return read_lines(path, read_variable, environment, fault);
}
