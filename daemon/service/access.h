/* Who may call what. */
#pragma once

#include "daemon/rpc/server.h"

/* For an RPC whose method is known: sets its token and its tenant, or refuses it. */
MUST_CHECK bool access_admit(struct rpc *rpc, const struct peer *peer, const struct request_head *head);
/* After tokens or tenants have changed: ends the open RPCs that would not be admitted now. */
void access_review(struct daemon *daemon);
