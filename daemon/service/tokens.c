/* The operator's RPCs about tokens. */
#include "base/text.h"
#include "daemon/service/change.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"
#include "daemon/store/store.h"

#include <stdlib.h>

static Tenure__V1__Token describe(struct token *token)
{
    Tenure__V1__Token item = TENURE__V1__TOKEN__INIT;
    item.id = token->id;
    item.tenant = token->tenant;
    item.role = (char *)token_role_name(token->role);
    item.note = token->note;
    item.created_unix_ms = token->created_unix_ms;
    item.declared = token->is_declared;
    return item;
}

/* ---- Listing */

static void add_tokens(struct arena *arena, const struct index *tokens, const char *tenant,
                       Tenure__V1__ListTokensResponse *response)
{
    INDEX_EACH(token, tokens, struct token) {
        if (*tenant && strcmp(tenant, token->tenant) != 0)
            continue;
        Tenure__V1__Token item = describe(token);
        response->tokens[response->n_tokens++] = arena_copy(arena, &item, sizeof item);
    }
}

static int compare_tokens(const void *first, const void *second)
{
    const Tenure__V1__Token *a = *(Tenure__V1__Token *const *)first, *b = *(Tenure__V1__Token *const *)second;
    int order = strcmp(a->tenant, b->tenant);
    return order ? order : (a->created_unix_ms > b->created_unix_ms) - (a->created_unix_ms < b->created_unix_ms);
}

static const ProtobufCMessage *list_tokens(struct arena *arena, const struct rpc *rpc, const void *tenant)
{
    const struct daemon *daemon = rpc->daemon;
    Tenure__V1__ListTokensResponse *response = REPLY_NEW(arena, list_tokens_response);
    response->tokens =
        ARENA_ARRAY(arena, Tenure__V1__Token *, daemon->declared_tokens.count + daemon->stored_tokens.count);
    add_tokens(arena, &daemon->declared_tokens, tenant, response);
    add_tokens(arena, &daemon->stored_tokens, tenant, response);
    qsort(response->tokens, response->n_tokens, sizeof *response->tokens, compare_tokens);
    return &response->base;
}

void serve_list_tokens(struct rpc *rpc, const void *message)
{
    const Tenure__V1__ListTokensRequest *request = message;
    reply_with_list(rpc, request->tenant, list_tokens, request->tenant);
}

/* ---- Creating */

struct creation {
    struct change change;
    const Tenure__V1__CreateTokenRequest *request;
    struct token *token;
    char secret[TOKEN_SECRET_SIZE];
};

static bool check_request(const Tenure__V1__CreateTokenRequest *request, const struct daemon *daemon,
                          struct fault *fault)
{
    if (!!*request->tenant + !!request->all_tenants + !!request->operator_ != 1)
        return fault_set(fault, FAULT_ARGUMENT, "a token is for one tenant, for all tenants or for an operator");
    if (request->operator_ && request->calls_only)
        return fault_set(fault, FAULT_ARGUMENT, "an operator's token cannot be for calls only");
    if (strlen(request->note) >= TOKEN_NOTE_SIZE)
        return fault_set(fault, FAULT_ARGUMENT, "a note is at most %d bytes", TOKEN_NOTE_SIZE - 1);
    return !*request->tenant || index_find(&daemon->tenants, request->tenant) ||
           tenant_fail_missing(request->tenant, fault);
}

static bool prepare_creation(struct job *job)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, change.job);
    struct daemon *daemon = creation->change.daemon;
    return check_request(creation->request, daemon, &job->fault) &&
           index_reserve(&daemon->stored_tokens, 1, &job->fault);
}

static bool store_creation(struct job *job)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, change.job);
    const Tenure__V1__CreateTokenRequest *request = creation->request;
    enum role role = request->operator_                            ? ROLE_OPERATOR
                     : request->calls_only || request->all_tenants ? ROLE_CALLS
                                                                   : ROLE_TENANT;
    struct token *token = creation->token = token_generate(role, request->tenant, creation->secret, &job->fault);
    if (!token)
        return false;
    TEXT_COPY(token->note, request->note);
    change_add_to_act(&creation->change, " %s, role %s, for %s%s", token->id, token_role_name(role),
                      *token->tenant ? "tenant " : "all tenants", token->tenant);
    return store_put_token(creation->change.daemon->store, token, &job->fault);
}

static void finish_creation(struct job *job, bool succeeded)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, change.job);
    if (!succeeded) {
        free(creation->token);
        change_end(&creation->change, false);
        return;
    }
    index_insert(&creation->change.daemon->stored_tokens, creation->token);
    Tenure__V1__Token item = describe(creation->token);
    Tenure__V1__CreateTokenResponse response = TENURE__V1__CREATE_TOKEN_RESPONSE__INIT;
    response.token = &item;
    response.secret = creation->secret;
    rpc_send(creation->change.rpc, &response.base);
    rpc_finish(change_end(&creation->change, true));
}

void serve_create_token(struct rpc *rpc, const void *message)
{
    static const struct job_steps steps = {prepare_creation, store_creation, finish_creation};
    struct creation *creation = change_new(rpc, sizeof *creation, "create token");
    if (!creation)
        return;
    rpc_keep_request(rpc);
    creation->request = message;
    change_submit(&creation->change, &steps);
}

/* ---- Revoking */

struct revocation {
    struct change change;
    const char *id;
    struct token *token;
};

static bool prepare_revocation(struct job *job)
{
    struct revocation *revocation = CONTAINER_OF(job, struct revocation, change.job);
    const struct daemon *daemon = revocation->change.daemon;
    if (token_find_by_id(&daemon->declared_tokens, revocation->id))
        return fault_set(&job->fault, FAULT_PRECONDITION,
                         "the configuration declares that token: take it out of its file, and reload");
    revocation->token = token_find_by_id(&daemon->stored_tokens, revocation->id);
    /* It is not echoed, since it may be a secret given by mistake. */
    if (!revocation->token)
        return fault_set(&job->fault, FAULT_NOT_FOUND, "no token has that id; ListTokens shows the ids");
    change_add_to_act(&revocation->change, " %s", revocation->id);
    return true;
}

static bool store_revocation(struct job *job)
{
    struct revocation *revocation = CONTAINER_OF(job, struct revocation, change.job);
    return store_delete_token(revocation->change.daemon->store, revocation->token->hash, &job->fault);
}

static void finish_revocation(struct job *job, bool succeeded)
{
    struct revocation *revocation = CONTAINER_OF(job, struct revocation, change.job);
    struct daemon *daemon = revocation->change.daemon;
    if (succeeded)
        free(index_remove(&daemon->stored_tokens, revocation->token->hash));
    /* The answer comes first, since the token may be the caller's own. */
    change_end_empty(&revocation->change, succeeded);
    access_review(daemon);
}

void serve_revoke_token(struct rpc *rpc, const void *message)
{
    static const struct job_steps steps = {prepare_revocation, store_revocation, finish_revocation};
    struct revocation *revocation = change_new(rpc, sizeof *revocation, "revoke token");
    if (!revocation)
        return;
    rpc_keep_request(rpc);
    revocation->id = ((const Tenure__V1__RevokeTokenRequest *)message)->id;
    change_submit(&revocation->change, &steps);
}
