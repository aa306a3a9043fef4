/* Who may call what, and the record of who did. */
#pragma once

#include "daemon/rpc/server.h"

struct actor {
    char text[PEER_NAME_SIZE + 32]; /* Such as "uid 0", or "token 1f3a9c0277be at 10.0.0.7:51234". */
};

/* For an RPC whose method is known: sets its token and its tenant, or refuses it. */
MUST_CHECK bool access_admit(struct rpc *rpc, struct peer *peer, const struct request_head *head);
/* After tokens or tenants have changed: ends the open RPCs that would not be admitted now. */
void access_review(struct daemon *daemon);

struct actor actor_of(const struct rpc *rpc);
/* Logs an administrative act. `failure` may be NULL. */
void audit(const struct actor *actor, const struct fault *failure, const char *act, ...) PRINTF_LIKE(3, 4);
