/* Tenants, tokens and modules on disk, as plain records. Every function blocks, so once the loop runs they are called
 * from queues: the writes from one, store_read_source from another and store_backup from a third. A store in memory
 * has one connection, and so takes one queue for all. batch.h has the way in for instances and buckets.
 *
 * A write that succeeds is durable, and one that fails has changed nothing (but see postgres.h). The writes take a NULL
 * store, and then do nothing. Those that take a right or data away work on a full disk too. */
#pragma once

#include "daemon/store/ledger.h"
#include "daemon/store/versions.h"

struct store;

struct tenant_record {
    const char *name;
    int origin;
    bool is_suspended;
    const char *settings;
};

struct token_record {
    const char *hash;
    const char *tenant; /* Empty for all. */
    int role;
    const char *note;
    int64_t created_unix_ms, expires_unix_ms;
};

struct route_record {
    const char *tenant, *prefix, *module;
};

/* Of an instance that has one. */
struct idle_timeout_record {
    const char *tenant, *instance;
    uint64_t ms;
};

struct variable_record {
    const char *tenant, *name, *value;
    int64_t updated_unix_ms;
};

/* What a configuration file declares. */
struct declarations {
    const char **tenants, **token_hashes;
    size_t tenant_count, token_count;
    int origin;
};

/* A record lasts until its function returns. Returning false stops the scan. */
struct store_visitor {
    bool (*tenant)(void *context, const struct tenant_record *record, struct fault *fault);
    bool (*token)(void *context, const struct token_record *record, struct fault *fault);
    bool (*module)(void *context, const struct module_record *record, struct fault *fault);
    bool (*usage)(void *context, const char *tenant, const struct usage *usage, struct fault *fault);
    bool (*idle_timeout)(void *context, const struct idle_timeout_record *record, struct fault *fault);
    bool (*variable)(void *context, const struct variable_record *record, struct fault *fault);
    bool (*route)(void *context, const struct route_record *record, struct fault *fault);
    bool (*incarnation)(void *context, const char *tenant, int64_t number, struct fault *fault); /* If it is shared. */
};

/* Names and hashes, with spaces between them. NULL is all. */
struct store_selection {
    const char *tenants, *tokens;
};

/* Makes the folder if need be, and brings the schema up to date. Refuses a folder that another daemon has open, and a
 * schema newer than this program's. An empty `folder` gives a store in memory. */
struct store *store_open(const char *folder, struct fault *fault);
/* Takes NULL. */
void store_close(struct store *store);
bool store_is_on_disk(const struct store *store);
/* Whether it is PostgreSQL, which shared.h opens. */
bool store_is_shared(const struct store *store);

/* Visits one kind of record after the other, as the visitor lists them, each in the order of its key. */
MUST_CHECK bool store_scan(struct store *store, const struct store_visitor *visitor, void *context,
                           struct fault *fault);
/* For survey.c. */
MUST_CHECK bool store_scan_some(struct store *store, struct store_selection selection,
                                const struct store_visitor *visitor, void *context, struct fault *fault);
/* As versions_read. */
MUST_CHECK bool store_read_source(struct store *store, const char *tenant, const char *name, const char *digest,
                                  struct buffer *source, struct fault *fault);
/* Returns a consistent copy of the database as an open file without a name, or -1. */
int store_backup(struct store *store, struct fault *fault);

MUST_CHECK bool store_put_tenant(struct store *store, const struct tenant_record *tenant, struct fault *fault);
/* Records that these tenants owe their existence to the file, so that they are disabled once it lacks them. Stored
 * tokens that the file declares become the file's likewise, and are forgotten here. */
MUST_CHECK bool store_claim(struct store *store, const struct declarations *declared, struct fault *fault);
/* With all that it has. */
MUST_CHECK bool store_delete_tenant(struct store *store, const char *name, struct fault *fault);
MUST_CHECK bool store_put_token(struct store *store, const struct token_record *token, struct fault *fault);
MUST_CHECK bool store_delete_token(struct store *store, const char *hash, struct fault *fault);
MUST_CHECK bool store_put_variable(struct store *store, const struct variable_record *variable, struct fault *fault);
MUST_CHECK bool store_delete_variable(struct store *store, const char *tenant, const char *name, struct fault *fault);
/* As versions_add_upload. */
MUST_CHECK bool store_put_module(struct store *store, const struct module_record *record, struct bytes source,
                                 uint64_t max_storage, struct fault *fault);
/* As versions_roll_back. */
MUST_CHECK bool store_roll_back_module(struct store *store, const struct module_record *wanted,
                                       struct version_summary *version, struct fault *fault);
MUST_CHECK bool store_delete_module(struct store *store, const char *tenant, const char *name, struct fault *fault);
MUST_CHECK bool store_put_route(struct store *store, const struct route_record *route, struct fault *fault);
MUST_CHECK bool store_delete_route(struct store *store, const char *tenant, const char *prefix, struct fault *fault);
