/* The log's lines about administrative acts. */
#include "daemon/service/audit.h"

#include "daemon/base/log.h"
#include "daemon/tenant/token.h"

#include <stdio.h>

struct actor audit_actor_of(const struct rpc *rpc)
{
    struct actor actor;
    const char *peer = rpc_peer(rpc)->name;
    if (*context_of(rpc)->token_hash)
        snprintf(actor.text, sizeof actor.text, "token %.*s at %s", TOKEN_ID_SIZE - 1, context_of(rpc)->token_hash,
                 peer);
    else
        snprintf(actor.text, sizeof actor.text, "%s", peer);
    return actor;
}

void audit_act(const struct actor *actor, const struct fault *failure, const char *act, ...)
{
    char text[FAULT_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, act);
    vsnprintf(text, sizeof text, act, arguments);
    va_end(arguments);
    log_line("audit", "%s: %s: %s%s", actor->text, text, failure ? "failed: " : "done",
             failure ? failure->message : "");
}

void audit_refusal(const struct rpc *rpc, const char *reason)
{
    log_line("audit", "%s: %s: refused: %s", audit_actor_of(rpc).text, context_of(rpc)->route->method.path, reason);
}
