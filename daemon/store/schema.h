/* The tables of the store, and the migrations that lead to them from any earlier version. */
#pragma once

#include "daemon/store/database.h"

/* A schema's version is the number of its migrations that have been applied. */
struct schema {
    const char *const *migrations;
    int count;
};

extern const struct schema store_schema;

MUST_CHECK bool schema_check_version(const struct schema *schema, const char *place, int64_t version,
                                     struct fault *fault);

/* These two are for SQLite. shared_schema.h has PostgreSQL's. */

/* Fails, having written nothing, if the database is newer than the schema. */
MUST_CHECK bool schema_check(const struct schema *schema, struct database *database, struct fault *fault);
/* Applies the missing migrations, each in a transaction with its change of version. */
MUST_CHECK bool schema_migrate(const struct schema *schema, struct database *database, struct fault *fault);
