/* Admission. Rights are checked before existence, so a refusal tells nothing of other tenants. */
#include "daemon/service/access.h"

#include "daemon/service/audit.h"
#include "daemon/service/lookup.h"

#include "daemon/base/time.h"
#include "daemon/rpc/connection_limit.h"
#include <strings.h>

enum { MAX_ANONYMOUS_CALLS = 8 };

/* What a peer has who is an operator by its credentials, and shows no token. */
static const struct token by_credentials = {.role = ROLE_OPERATOR};

static bool refuse(struct rpc *rpc, enum grpc_status status, const char *reason)
{
    if (context_of(rpc)->route->flags & METHOD_AUDITED && !rpc->has_status)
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
    if (!*context_of(rpc)->token_hash)
        return rpc_peer(rpc)->is_operator ? &by_credentials : NULL;
    return registry_find_token(&daemon_of(rpc)->registry, context_of(rpc)->token_hash);
}

static bool read_authorization(struct rpc *rpc, const char *header)
{
    static const char scheme[] = "Bearer ";
    if (!*header)
        return true;
    if (strncasecmp(header, scheme, strlen(scheme)) != 0)
        return refuse(rpc, GRPC_UNAUTHENTICATED, "the authorization header must be \"Bearer TOKEN\"");
    const char *secret = header + strlen(scheme);
    digest_of(bytes_of_string(secret + strspn(secret, " ")), context_of(rpc)->token_hash);
    return true;
}

static bool is_for_tenant(const struct route *route)
{
    return route->access == ACCESS_CALLS || route->access == ACCESS_TENANT;
}

static void on_token_expiry(uv_timer_t *timer)
{
    access_review(CONTAINER_OF(timer, struct daemon, token_expiry));
}

/* A review checks every open RPC again, and so sets the timer for the next token that is to expire. */
static bool check_expiry(struct rpc *rpc, const struct token *token)
{
    if (!token->expires_unix_ms)
        return true;
    int64_t left_ms = token->expires_unix_ms - time_unix_ms();
    if (left_ms <= 0)
        return refuse(rpc, GRPC_UNAUTHENTICATED, "the token has expired");
    uv_timer_t *timer = &daemon_of(rpc)->token_expiry;
    if (!uv_is_active((uv_handle_t *)timer) || (uint64_t)left_ms < uv_timer_get_due_in(timer))
        uv_timer_start(timer, on_token_expiry, left_ms, 0);
    return true;
}

/* `tenant` matters only to a method for tenants. */
static bool check_rights(struct rpc *rpc, const struct token *token, const char *tenant)
{
    enum access access = context_of(rpc)->route->access;
    if (!token)
        return refuse(rpc, GRPC_UNAUTHENTICATED,
                      *context_of(rpc)->token_hash
                          ? "the token is unknown, or has been revoked"
                          : "this needs a token, in the metadata \"authorization: Bearer TOKEN\"");
    if (!check_expiry(rpc, token))
        return false;
    if (access == ACCESS_OPERATOR && token->role != ROLE_OPERATOR)
        return refuse(rpc, GRPC_PERMISSION_DENIED, "this is for operators only");
    if (access == ACCESS_TENANT && token->role == ROLE_CALLS)
        return refuse(rpc, GRPC_PERMISSION_DENIED, "the token is for Execute and ExecuteStream only");
    if (is_for_tenant(context_of(rpc)->route) && *token->tenant && strcmp(token->tenant, tenant) != 0)
        return refuse(rpc, GRPC_PERMISSION_DENIED, "the token is not for the tenant in x-tenant");
    return true;
}

static bool check_standing(struct rpc *rpc, const struct token *token)
{
    struct fault fault;
    bool is_exempt =
        token->role == ROLE_OPERATOR && context_of(rpc)->route->flags & METHOD_REPORTS && !tenant_of(rpc)->is_deleted;
    if (is_exempt || tenant_check_active(tenant_of(rpc), &fault))
        return true;
    return refuse_for(rpc, &fault);
}

static const char *tenant_meant(const struct token *token, const char *header)
{
    if (*header || !token)
        return header;
    return *token->tenant ? token->tenant : token->role == ROLE_CALLS ? "" : NAME_DEFAULT_TENANT;
}

/* An RPC that is neither a worker's business nor waiting for its client, such as one that follows a log, has no state.
 */
static struct call_status status_of_call(const struct call *call)
{
    const struct rpc_context *context = CONTAINER_OF(call, struct rpc_context, call);
    const struct rpc *rpc = &context->rpc;
    const char *state = rpc_backlog(rpc) ? "sending" : rpc_is_receiving(rpc) ? "receiving" : NULL;
    return (struct call_status){strrchr(context->route->method.path, '/') + 1, state, rpc_buffered_bytes(rpc)};
}

static void cancel_call(struct call *call, const struct fault *fault)
{
    struct rpc *rpc = &CONTAINER_OF(call, struct rpc_context, call)->rpc;
    rpc_expire(rpc);
    rpc_abort(rpc, fault);
}

static const struct call_hooks call_hooks = {status_of_call, cancel_call};

static bool enter_tenant(struct rpc *rpc, const struct token *token, const char *name)
{
    struct fault fault;
    if (!*name)
        return refuse(rpc, GRPC_INVALID_ARGUMENT, "a token for all tenants needs the metadata x-tenant");
    struct tenant *tenant = registry_find_tenant(&daemon_of(rpc)->registry, name, &fault);
    if (!tenant)
        return refuse_for(rpc, &fault);
    struct rpc_context *context = context_of(rpc);
    context->tenant = tenant_retain(tenant);
    call_begin(&context->call, &call_hooks, tenant, call_new_id());
    return check_standing(rpc, token);
}

static bool admit_anyone(struct rpc *rpc)
{
    if (!peer_is_anonymous(rpc_peer(rpc)) || rpc_count_siblings(rpc) <= MAX_ANONYMOUS_CALLS)
        return true;
    return refuse(rpc, GRPC_RESOURCE_EXHAUSTED, "too many health checks are open on this connection");
}

/* An operator whose right does not come from the store can still look after the daemon. */
static bool check_grace(const struct rpc *rpc, const struct token *token, struct fault *fault)
{
    const struct fleet *fleet = daemon_of(rpc)->fleet;
    bool is_exempt =
        token && (token == &by_credentials || token->is_declared) && context_of(rpc)->route->access == ACCESS_OPERATOR;
    return !fleet || is_exempt || fleet_check_grace(fleet, fault);
}

/* Its commit may be under way, so the status must not invite a retry. */
static bool interrupt_for(struct rpc *rpc, struct fault *fault)
{
    fault->kind = FAULT_INTERNAL;
    fault_prefix(fault, "the call was ended, and its changes may or may not have been stored: ");
    return refuse_for(rpc, fault);
}

static bool is_fixed_by_file(const struct rpc *rpc)
{
    unsigned flags = context_of(rpc)->route->flags;
    const struct daemon *daemon = daemon_of(rpc);
    return daemon->config->declared_only && flags & METHOD_CHANGES && !(daemon->fleet && flags & METHOD_SHARES);
}

bool access_admit(struct rpc *rpc, const struct header_block *headers)
{
    if (context_of(rpc)->route->access == ACCESS_ANYONE)
        return admit_anyone(rpc);
    if (!read_authorization(rpc, headers->values[HEADER_AUTHORIZATION]))
        return false;
    const struct token *token = token_of(rpc);
    if (daemon_of(rpc)->fleet && !lookup_token(rpc, headers, token))
        return false;
    const char *tenant = tenant_meant(token, headers->values[HEADER_TENANT]);
    if (!check_rights(rpc, token, tenant))
        return false;
    struct fault fault;
    if (!check_grace(rpc, token, &fault))
        return refuse_for(rpc, &fault);
    if (!connection_limit_admit(rpc->connection, token->tenant, token->role == ROLE_OPERATOR, &fault))
        return refuse_for(rpc, &fault);
    if (is_fixed_by_file(rpc))
        return refuse(rpc, GRPC_FAILED_PRECONDITION,
                      "this daemon runs with `declared_only`: change its configuration file, and reload");
    if (!is_for_tenant(context_of(rpc)->route))
        return true;
    if (daemon_of(rpc)->fleet && !lookup_tenant(rpc, headers, tenant))
        return false;
    return enter_tenant(rpc, token, tenant);
}

static bool check_again(struct rpc *rpc)
{
    const struct token *token = token_of(rpc);
    const struct tenant *tenant = tenant_of(rpc);
    if (!check_rights(rpc, token, tenant ? tenant->name : ""))
        return false;
    struct fault fault;
    if (!check_grace(rpc, token, &fault))
        return interrupt_for(rpc, &fault);
    return tenant ? check_standing(rpc, token) : true;
}

static void review(struct rpc *rpc)
{
    bool was_admitted = rpc->method != NULL;
    if (!was_admitted || context_of(rpc)->route->access == ACCESS_ANYONE)
        return;
    if (!check_again(rpc))
        rpc_expire(rpc);
}

void access_review(struct daemon *daemon)
{
    server_each_rpc(&daemon->server, review);
}
