/* Tenants, tokens and modules on disk. Every function blocks, so once the loop runs they are called from lanes: the
 * writes from one, store_read_source from another and store_backup from a third. A write that succeeds is durable, and
 * one that fails has changed nothing. The writes take a NULL store, and then do nothing. */
#pragma once

#include "daemon/tenant/tenant.h"
#include "daemon/tenant/token.h"

struct store;

/* Makes the folder if need be. Refuses one that another daemon has open, and a schema newer than this program's. */
struct store *store_open(const char *folder, struct fault *fault);
void store_close(struct store *store);

/* Fills the daemon's indexes of tenants and stored tokens. */
MUST_CHECK bool store_restore(struct store *store, struct daemon *daemon, struct fault *fault);

MUST_CHECK bool store_put_tenant(struct store *store, const char *name, const struct terms *terms, struct fault *fault);
/* Records that these tenants owe their existence to the file, so that they are disabled once it lacks them. Stored
 * tokens that are among `tokens` become the file's likewise, and are forgotten here. */
MUST_CHECK bool store_claim(struct store *store, const char *const *names, size_t count, enum origin origin,
                            const struct index *tokens, struct fault *fault);
/* With its tokens and modules. */
MUST_CHECK bool store_delete_tenant(struct store *store, const char *name, struct fault *fault);
MUST_CHECK bool store_put_token(struct store *store, const struct token *token, struct fault *fault);
MUST_CHECK bool store_delete_token(struct store *store, const char *hash, struct fault *fault);
MUST_CHECK bool store_put_module(struct store *store, const char *tenant, const struct module_entry *module,
                                 struct bytes source, struct fault *fault);
MUST_CHECK bool store_delete_module(struct store *store, const char *tenant, const char *name, struct fault *fault);

MUST_CHECK bool store_read_source(struct store *store, const char *tenant, const struct module_entry *module,
                                  struct buffer *source, struct fault *fault);
/* Returns a consistent copy of the database as an open file without a name, or -1. */
int store_backup(struct store *store, struct fault *fault);
