/* Who may call what. */
#pragma once

#include "daemon/service/context.h"

/* For an RPC whose method is known: sets its token and its tenant, or refuses it. */
MUST_CHECK bool access_admit(struct rpc *rpc, const struct header_block *headers);
/* After tokens or tenants have changed: ends the RPCs that would not be admitted now, and drops their unread replies.
 */
void access_review(struct daemon *daemon);
