/* Bearer tokens. The daemon keeps only their hashes. */
#pragma once

#include "base/index.h"
#include "config/name.h"
#include "daemon/base/digest.h"

/* The store holds these numbers. */
enum role { ROLE_CALLS = 0, ROLE_TENANT = 1, ROLE_OPERATOR = 2 };

enum { TOKEN_ID_SIZE = 13, TOKEN_NOTE_SIZE = 257, TOKEN_SECRET_SIZE = 72, TOKEN_SHORTEST = 8, TOKEN_LONGEST = 256 };

struct token {
    char hash[DIGEST_SIZE];
    char id[TOKEN_ID_SIZE];        /* The start of the hash. */
    char tenant[NAME_LONGEST + 1]; /* Empty if it reaches all of them. */
    char note[TOKEN_NOTE_SIZE];
    enum role role;
    int64_t created_unix_ms;
    int64_t expires_unix_ms; /* 0 for never. An expired token stays listed until it is revoked. */
    bool is_declared;
    bool is_revoked; /* Though the store could not record that. It stays listed, to be revoked again. */
};

const char *token_role_name(enum role role);

/* Both return a token for free(). The second makes up the secret. */
struct token *token_new(const char *hash, enum role role, const char *tenant, struct fault *fault);
struct token *token_generate(enum role role, const char *tenant, char secret[TOKEN_SECRET_SIZE], struct fault *fault);

struct token *token_find_by_id(const struct index *tokens, const char *id);
void token_index_remove_tenant(struct index *tokens, const char *tenant);
void token_index_free(struct index *tokens);
