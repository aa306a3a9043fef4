/* Admission. Rights are checked before existence, so a refusal tells nothing of other tenants. */
#include "daemon/service/access.h"

#include "daemon/daemon.h"
#include "daemon/service/audit.h"
#include "daemon/tenant/token.h"

#include <strings.h>

enum { MOST_CALLS_OF_STRANGER = 8 };

/* What a peer has who is an operator by its credentials, and shows no token. */
static const struct token by_credentials = {.role = ROLE_OPERATOR};

static bool refuse(struct rpc *rpc, enum grpc_status status, const char *reason)
{
    if (rpc->method->flags & METHOD_AUDITED)
        audit_refusal(rpc, reason);
    rpc_refuse(rpc, status, "%s", reason);
    return false;
}

static bool refuse_for(struct rpc *rpc, const struct fault *fault)
{
    rpc_abort(rpc, fault);
    return false;
}

static const struct token *token_of(const struct rpc *rpc)
{
    if (!*rpc->token_hash)
        return server_peer_of(rpc)->is_operator ? &by_credentials : NULL;
    const struct token *token = index_find(&rpc->daemon->declared_tokens, rpc->token_hash);
    return token ? token : index_find(&rpc->daemon->stored_tokens, rpc->token_hash);
}

static bool read_authorization(struct rpc *rpc, const char *header)
{
    static const char scheme[] = "Bearer ";
    if (!*header)
        return true;
    if (strncasecmp(header, scheme, strlen(scheme)) != 0)
        return refuse(rpc, GRPC_UNAUTHENTICATED, "the authorization header must be \"Bearer TOKEN\"");
    const char *secret = header + strlen(scheme);
    digest_of(bytes_of_string(secret + strspn(secret, " ")), rpc->token_hash);
    return true;
}

static bool is_for_tenant(const struct method *method)
{
    return method->access == ACCESS_CALLS || method->access == ACCESS_TENANT;
}

/* `tenant` matters only to a method for tenants. */
static bool check_rights(struct rpc *rpc, const struct token *token, const char *tenant)
{
    enum access access = rpc->method->access;
    if (!token)
        return refuse(rpc, GRPC_UNAUTHENTICATED,
                      *rpc->token_hash ? "the token is unknown, or has been revoked"
                                       : "this needs a token, in the metadata \"authorization: Bearer TOKEN\"");
    if (access == ACCESS_OPERATOR && token->role != ROLE_OPERATOR)
        return refuse(rpc, GRPC_PERMISSION_DENIED, "this is for operators only");
    if (access == ACCESS_TENANT && token->role == ROLE_CALLS)
        return refuse(rpc, GRPC_PERMISSION_DENIED, "the token is for Execute and ExecuteStream only");
    if (is_for_tenant(rpc->method) && *token->tenant && strcmp(token->tenant, tenant) != 0)
        return refuse(rpc, GRPC_PERMISSION_DENIED, "the token is not for the tenant in x-tenant");
    return true;
}

static bool check_standing(struct rpc *rpc, const struct token *token)
{
    struct fault fault;
    bool is_exempt = token->role == ROLE_OPERATOR && rpc->method->flags & METHOD_REPORTS && !rpc->tenant->is_deleted;
    return is_exempt || tenant_check_active(rpc->tenant, &fault) || refuse_for(rpc, &fault);
}

static const char *tenant_meant(const struct token *token, const char *header)
{
    if (*header || !token)
        return header;
    return *token->tenant ? token->tenant : token->role == ROLE_CALLS ? "" : NAME_DEFAULT_TENANT;
}

static bool enter_tenant(struct rpc *rpc, const struct token *token, const char *name)
{
    struct fault fault;
    if (!*name)
        return refuse(rpc, GRPC_INVALID_ARGUMENT, "a token for all tenants needs the metadata x-tenant");
    struct tenant *tenant = index_find(&rpc->daemon->tenants, name);
    if (!tenant)
        return tenant_fail_missing(name, &fault) || refuse_for(rpc, &fault);
    rpc->tenant = tenant_retain(tenant);
    return check_standing(rpc, token);
}

bool access_admit(struct rpc *rpc, const struct peer *peer, const struct request_head *head)
{
    if (rpc->method->access == ACCESS_ANYONE)
        return !peer_is_stranger(peer) || server_count_siblings(rpc) <= MOST_CALLS_OF_STRANGER ||
               refuse(rpc, GRPC_RESOURCE_EXHAUSTED, "too many health checks are open on this connection");
    if (!read_authorization(rpc, head->authorization))
        return false;
    const struct token *token = token_of(rpc);
    const char *tenant = tenant_meant(token, head->tenant);
    if (!check_rights(rpc, token, tenant))
        return false;
    struct fault fault;
    if (!server_seat(rpc, token->tenant, token->role == ROLE_OPERATOR, &fault))
        return refuse_for(rpc, &fault);
    if (rpc->method->flags & METHOD_CHANGES && rpc->daemon->config->declared_only)
        return refuse(rpc, GRPC_FAILED_PRECONDITION,
                      "this daemon runs with `declared_only`: change its configuration file, and reload");
    return !is_for_tenant(rpc->method) || enter_tenant(rpc, token, tenant);
}

static void review(struct rpc *rpc, void *unused)
{
    (void)unused;
    if (!rpc->method || rpc->method->access == ACCESS_ANYONE || rpc->has_status)
        return;
    const struct token *token = token_of(rpc);
    if (check_rights(rpc, token, rpc->tenant ? rpc->tenant->name : "") && rpc->tenant)
        check_standing(rpc, token);
}

void access_review(struct daemon *daemon)
{
    server_each_rpc(&daemon->server, review, NULL);
}
