/* The operator's RPCs about tokens. */
#include "base/text.h"
#include "daemon/service/change.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"

#include "daemon/service/paging.h"
#include <stdlib.h>

static Tenure__V1__Token describe(struct token *token)
{
    Tenure__V1__Token item = TENURE__V1__TOKEN__INIT;
    item.id = token->id;
    item.tenant = token->tenant;
    item.role = (char *)token_role_name(token->role);
    item.note = token->note;
    item.created_unix_ms = token->created_unix_ms;
    item.expires_unix_ms = token->expires_unix_ms;
    item.declared = token->is_declared;
    return item;
}

/* ---- Listing */

/* The first `wanted` tokens after a key. Candidates are sorted and cut whenever there are twice as many, so that a page
 * costs little more than one pass over all tokens. */
struct token_page {
    const char *tenant;
    struct page_key after;
    struct token **items;
    size_t count, wanted;
    const struct token *last; /* No later one is wanted. NULL until the first cut. */
};

static struct page_key key_of(const struct token *token)
{
    return (struct page_key){token->tenant, token->created_unix_ms, token->id};
}

static int compare_tokens(const void *first, const void *second)
{
    struct page_key a = key_of(*(struct token *const *)first), b = key_of(*(struct token *const *)second);
    return page_key_compare(&a, &b);
}

static void sort_and_cut(struct token_page *page)
{
    qsort(page->items, page->count, sizeof(struct token *), compare_tokens);
    if (page->count < page->wanted)
        return;
    page->count = page->wanted;
    page->last = page->items[page->count - 1];
}

static void add_tokens(struct token_page *page, const struct index *tokens)
{
    INDEX_EACH(token, tokens, struct token) {
        struct page_key key = key_of(token);
        if ((*page->tenant && strcmp(page->tenant, token->tenant) != 0) || page_key_compare(&key, &page->after) <= 0)
            continue;
        if (page->last && compare_tokens(&token, &page->last) > 0)
            continue;
        page->items[page->count++] = token;
        if (page->count == 2 * page->wanted)
            sort_and_cut(page);
    }
}

static const ProtobufCMessage *list_tokens(struct arena *arena, const struct rpc *rpc, const void *message)
{
    const Tenure__V1__ListTokensRequest *request = message;
    const struct registry *registry = &daemon_of(rpc)->registry;
    size_t limit = MIN(page_limit(request->page_size), registry->declared_tokens.count + registry->stored_tokens.count);
    /* One more than fit tells whether another page follows. */
    struct token_page page = {request->tenant, page_key_parse(arena, request->page_token), .wanted = limit + 1};
    page.items = ARENA_ARRAY(arena, struct token *, 2 * page.wanted);
    add_tokens(&page, &registry->declared_tokens);
    add_tokens(&page, &registry->stored_tokens);
    sort_and_cut(&page);

    Tenure__V1__ListTokensResponse *response = REPLY_NEW(arena, list_tokens_response);
    response->n_tokens = MIN(page.count, limit);
    response->tokens = ARENA_ARRAY(arena, Tenure__V1__Token *, response->n_tokens);
    for (size_t i = 0; i < response->n_tokens; i++) {
        Tenure__V1__Token item = describe(page.items[i]);
        response->tokens[i] = arena_copy(arena, &item, sizeof item);
    }
    if (page.count > limit) {
        struct page_key last = key_of(page.items[limit - 1]);
        response->next_page_token = page_key_format(arena, &last);
    }
    return &response->base;
}

void serve_list_tokens(struct rpc *rpc, const void *message)
{
    const Tenure__V1__ListTokensRequest *request = message;
    reply_with_list(rpc, request->tenant, list_tokens, request);
}

/* ---- Creating */

enum { LONGEST_LIFETIME_DAYS = 36500 };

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
    if (request->lifetime_ms > (uint64_t)LONGEST_LIFETIME_DAYS * 24 * 60 * 60 * 1000)
        return fault_set(fault, FAULT_ARGUMENT, "a token's lifetime is at most %d days", LONGEST_LIFETIME_DAYS);
    return !*request->tenant || registry_find_tenant(&daemon->registry, request->tenant, fault);
}

static bool prepare_creation(struct work *work)
{
    struct creation *creation = CONTAINER_OF(work, struct creation, change.work);
    struct daemon *daemon = creation->change.daemon;
    if (!check_request(creation->request, daemon, &work->fault))
        return false;
    return index_reserve(&daemon->registry.stored_tokens, 1, &work->fault);
}

static bool store_creation(struct work *work)
{
    struct creation *creation = CONTAINER_OF(work, struct creation, change.work);
    const Tenure__V1__CreateTokenRequest *request = creation->request;
    enum role role = request->operator_                            ? ROLE_OPERATOR
                     : request->calls_only || request->all_tenants ? ROLE_CALLS
                                                                   : ROLE_TENANT;
    struct token *token = creation->token = token_generate(role, request->tenant, creation->secret, &work->fault);
    if (!token)
        return false;
    TEXT_COPY(token->note, request->note);
    token->expires_unix_ms = request->lifetime_ms ? token->created_unix_ms + (int64_t)request->lifetime_ms : 0;
    change_add_to_act(&creation->change, " %s, role %s, for %s%s", token->id, token_role_name(role),
                      *token->tenant ? "tenant " : "all tenants", token->tenant);
    struct token_record record = {token->hash, token->tenant,          token->role,
                                  token->note, token->created_unix_ms, token->expires_unix_ms};
    return store_put_token(creation->change.daemon->store, &record, &work->fault);
}

static void finish_creation(struct work *work, bool succeeded)
{
    struct creation *creation = CONTAINER_OF(work, struct creation, change.work);
    if (!succeeded) {
        free(creation->token);
        change_end(&creation->change, false);
        return;
    }
    index_insert(&creation->change.daemon->registry.stored_tokens, creation->token);
    Tenure__V1__Token item = describe(creation->token);
    Tenure__V1__CreateTokenResponse response = TENURE__V1__CREATE_TOKEN_RESPONSE__INIT;
    response.token = &item;
    response.secret = creation->secret;
    rpc_send(creation->change.rpc, &response.base);
    rpc_finish(change_end(&creation->change, true));
}

void serve_create_token(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_creation, store_creation, finish_creation};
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

static bool prepare_revocation(struct work *work)
{
    struct revocation *revocation = CONTAINER_OF(work, struct revocation, change.work);
    const struct daemon *daemon = revocation->change.daemon;
    if (token_find_by_id(&daemon->registry.declared_tokens, revocation->id))
        return fault_set(&work->fault, FAULT_PRECONDITION,
                         "the configuration declares that token: take it out of its file, and reload");
    revocation->token = token_find_by_id(&daemon->registry.stored_tokens, revocation->id);
    /* It is not echoed, since it may be a secret given by mistake. */
    if (!revocation->token)
        return fault_set(&work->fault, FAULT_NOT_FOUND, "no token has that id; ListTokens shows the ids");
    change_add_to_act(&revocation->change, " %s", revocation->id);
    return true;
}

static bool store_revocation(struct work *work)
{
    struct revocation *revocation = CONTAINER_OF(work, struct revocation, change.work);
    return store_delete_token(revocation->change.daemon->store, revocation->token->hash, &work->fault);
}

static void finish_revocation(struct work *work, bool succeeded)
{
    struct revocation *revocation = CONTAINER_OF(work, struct revocation, change.work);
    struct daemon *daemon = revocation->change.daemon;
    if (succeeded) {
        free(index_remove(&daemon->registry.stored_tokens, revocation->token->hash));
    } else if (revocation->token) {
        revocation->token->is_revoked = true;
        fault_prefix(&work->fault, "the token is refused only until the daemon restarts, so revoke it again: ");
    }
    /* The answer comes first, since the token may be the caller's own. */
    change_end_empty(&revocation->change, succeeded);
    access_review(daemon);
}

void serve_revoke_token(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_revocation, store_revocation, finish_revocation};
    struct revocation *revocation = change_new(rpc, sizeof *revocation, "revoke token");
    if (!revocation)
        return;
    rpc_keep_request(rpc);
    revocation->id = ((const Tenure__V1__RevokeTokenRequest *)message)->id;
    change_submit(&revocation->change, &steps);
}
