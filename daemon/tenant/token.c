/* Making and finding tokens. */
#include "daemon/tenant/token.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/base/time.h"

#include <errno.h>
#include <sys/random.h>

/* Lets a scanner for leaked secrets recognise one. */
#define SECRET_PREFIX "tenure_"

const char *token_role_name(enum role role)
{
    static const char *const names[] = {[ROLE_CALLS] = "calls", [ROLE_TENANT] = "tenant", [ROLE_OPERATOR] = "operator"};
    return names[role];
}

struct token *token_new(const char *hash, enum role role, const char *tenant, struct fault *fault)
{
    struct token *token = memory_new(sizeof *token, fault);
    if (!token)
        return NULL;
    TEXT_COPY(token->hash, hash);
    TEXT_COPY(token->id, hash);
    TEXT_COPY(token->tenant, tenant);
    token->role = role;
    token->created_unix_ms = time_unix_ms();
    return token;
}

struct token *token_generate(enum role role, const char *tenant, char secret[TOKEN_SECRET_SIZE], struct fault *fault)
{
    uint8_t random[(TOKEN_SECRET_SIZE - sizeof SECRET_PREFIX) / 2];
    char hash[DIGEST_SIZE];
    if (getrandom(random, sizeof random, 0) != sizeof random) {
        fault_set(fault, FAULT_INTERNAL, "cannot get random bytes: %s", strerror(errno));
        return NULL;
    }
    text_hex(stpcpy(secret, SECRET_PREFIX), random, sizeof random);
    digest_of(bytes_of_string(secret), hash);
    return token_new(hash, role, tenant, fault);
}

struct token *token_find_by_id(const struct index *tokens, const char *id)
{
    INDEX_EACH(token, tokens, struct token) {
        if (strcmp(token->id, id) == 0)
            return token;
    }
    return NULL;
}

void token_index_remove_tenant(struct index *tokens, const char *tenant)
{
    size_t kept = 0;
    for (size_t i = 0; i < tokens->count; i++) {
        struct token *token = tokens->items[i];
        if (strcmp(token->tenant, tenant) == 0)
            free(token);
        else
            tokens->items[kept++] = token;
    }
    tokens->count = kept;
}

void token_index_free(struct index *tokens)
{
    INDEX_EACH(token, tokens, struct token)
        free(token);
    index_free(tokens);
}
