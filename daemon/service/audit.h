/* The record of who did what. */
#pragma once

#include "daemon/service/context.h"

struct actor {
    char text[PEER_NAME_SIZE + 32]; /* Such as "uid 0", or "token 1f3a9c0277be at 10.0.0.7:51234". */
};

struct actor audit_actor_of(const struct rpc *rpc);
/* Logs an administrative act. `failure` may be NULL. */
void audit_act(const struct actor *actor, const struct fault *failure, const char *act, ...) PRINTF_LIKE(3, 4);
void audit_refusal(const struct rpc *rpc, const char *reason);
