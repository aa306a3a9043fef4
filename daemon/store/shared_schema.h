/* The store's tables in PostgreSQL, with those that only a fleet needs. */
#pragma once

#include "daemon/store/database.h"

/* `changes` reaches back this many revisions. */
#define SHARED_REVISIONS_KEPT 10000

/* Applies the missing migrations in one transaction. Of daemons that start together, one does and the others wait. */
MUST_CHECK bool shared_schema_migrate(struct database *database, struct fault *fault);

/* A column for any statement, by which a running daemon learns that a newer one has migrated the store. */
#define SHARED_MIGRATION_COUNT "(SELECT sum(version) FROM schema_versions)"
MUST_CHECK bool shared_schema_check(int64_t migration_count, struct fault *fault);
