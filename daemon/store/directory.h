/* Which tenants a shared store has, and their hosts. For daemon/store/, inside a transaction.
 *
 * Whoever writes what a tenant has holds that tenant's lock. Whoever alters which tenants there are, or their hosts,
 * first takes the lock on the directory. Both last as long as the transaction. */
#pragma once

#include "daemon/store/ledger.h"

MUST_CHECK bool directory_lock(struct database *database, struct fault *fault);
/* The directory, and the tenants that any configuration file has declared. */
MUST_CHECK bool directory_lock_declared(struct database *database, struct fault *fault);
/* There need be no such tenant. */
MUST_CHECK bool directory_lock_tenant(struct database *database, const char *name, struct fault *fault);
/* Fails if the ledger's tenant has been deleted, even if another now has its name. */
MUST_CHECK bool directory_check_tenant(struct database *database, const struct ledger *ledger, struct fault *fault);
/* The same, and takes its lock unless another has it. */
MUST_CHECK bool directory_try_tenant(struct database *database, const struct ledger *ledger, bool *is_locked_out,
                                     struct fault *fault);

/* The table `hosts` finds a tenant that a daemon has not loaded. These keep it in step with the tenants' settings. */
MUST_CHECK bool directory_put_hosts(struct database *database, const char *tenant, const char *settings,
                                    struct fault *fault);
MUST_CHECK bool directory_drop_unnamed_hosts(struct database *database, struct fault *fault);
