/* The list of migrations, and the code that applies them. */
#include "daemon/store/schema.h"

#include "daemon/base/log.h"

#include <inttypes.h>
#include <stdio.h>

/* Add to the end, and never change one that has been released. */
static const char *const migrations[] = {
    ("CREATE TABLE tenants (name TEXT PRIMARY KEY, origin INTEGER NOT NULL CHECK (origin BETWEEN 0 AND 2),"
     "  suspended INTEGER NOT NULL DEFAULT 0, settings TEXT NOT NULL DEFAULT '');"
     "CREATE TABLE tokens (hash TEXT PRIMARY KEY, tenant TEXT REFERENCES tenants ON DELETE CASCADE,"
     "  role INTEGER NOT NULL CHECK (role BETWEEN 0 AND 2), note TEXT NOT NULL, created_unix_ms INTEGER NOT NULL);"
     "CREATE TABLE modules (tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE, name TEXT NOT NULL,"
     "  digest TEXT NOT NULL, created_unix_ms INTEGER NOT NULL, source BLOB NOT NULL, PRIMARY KEY (tenant, name))"),
    /* A module's file archive, in parts, since it may be longer than a blob. */
    ("CREATE TABLE module_files (tenant TEXT NOT NULL, name TEXT NOT NULL, part INTEGER NOT NULL, bytes BLOB NOT NULL,"
     "  PRIMARY KEY (tenant, name, part), FOREIGN KEY (tenant, name) REFERENCES modules ON DELETE CASCADE)"),
    /* Versions of modules: see versions.c. `modules` now only says which is current. */
    ("CREATE TABLE module_versions (tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE, name TEXT NOT NULL,"
     "  digest TEXT NOT NULL, created_unix_ms INTEGER NOT NULL, size INTEGER NOT NULL, files_size INTEGER NOT NULL,"
     "  recency INTEGER NOT NULL, declared INTEGER NOT NULL, PRIMARY KEY (tenant, name, digest));"
     "CREATE TABLE module_parts (tenant TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL, part INTEGER NOT NULL,"
     "  bytes BLOB NOT NULL, PRIMARY KEY (tenant, name, digest, part),"
     "  FOREIGN KEY (tenant, name, digest) REFERENCES module_versions ON DELETE CASCADE);"
     "INSERT INTO module_versions SELECT tenant, name, digest, created_unix_ms, length(source),"
     "  (SELECT coalesce(sum(length(bytes)), 0) FROM module_files f WHERE f.tenant = m.tenant AND f.name = m.name),"
     "  1, 0 FROM modules m;"
     "UPDATE module_versions SET size = size + files_size;"
     "INSERT INTO module_parts SELECT tenant, name, digest, 0, source FROM modules;"
     "INSERT INTO module_parts SELECT tenant, name, digest, part + 1, bytes"
     "  FROM module_files JOIN modules USING (tenant, name);"
     "DROP TABLE module_files;"
     "ALTER TABLE modules DROP COLUMN source;"
     "ALTER TABLE modules DROP COLUMN created_unix_ms"),
    /* Durable instances: see instances.c. */
    ("CREATE TABLE usage (tenant TEXT PRIMARY KEY REFERENCES tenants ON DELETE CASCADE, instances INTEGER NOT NULL,"
     "  instance_bytes INTEGER NOT NULL, bucket_bytes INTEGER NOT NULL);"
     "CREATE TABLE instances (tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE, name TEXT NOT NULL,"
     "  id TEXT NOT NULL, module TEXT NOT NULL, digest TEXT NOT NULL, created_unix_ms INTEGER NOT NULL,"
     "  idle_timeout_ms INTEGER NOT NULL, stopped TEXT NOT NULL, calls INTEGER NOT NULL, sequence INTEGER NOT NULL,"
     "  state_bytes INTEGER NOT NULL, tail BLOB NOT NULL, epoch INTEGER NOT NULL, PRIMARY KEY (tenant, name),"
     "  FOREIGN KEY (tenant, module, digest) REFERENCES module_versions);"
     "CREATE INDEX instances_by_version ON instances (tenant, module, digest);"
     "CREATE INDEX instances_that_expire ON instances (tenant, name, idle_timeout_ms) WHERE idle_timeout_ms != 0;"
     "CREATE TABLE instance_chunks (tenant TEXT NOT NULL, name TEXT NOT NULL, start INTEGER NOT NULL,"
     "  bytes BLOB NOT NULL, PRIMARY KEY (tenant, name, start),"
     "  FOREIGN KEY (tenant, name) REFERENCES instances ON DELETE CASCADE);"
     "CREATE TABLE replies (tenant TEXT NOT NULL, name TEXT NOT NULL, key TEXT NOT NULL,"
     "  expires_unix_ms INTEGER NOT NULL, charge INTEGER NOT NULL, reply BLOB NOT NULL, PRIMARY KEY (tenant, name, "
     "key),"
     "  FOREIGN KEY (tenant, name) REFERENCES instances ON DELETE CASCADE);"
     "CREATE INDEX replies_by_expiry ON replies (tenant, expires_unix_ms)"),
    ("CREATE TABLE routes (tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE, prefix TEXT NOT NULL,"
     "  module TEXT NOT NULL, PRIMARY KEY (tenant, prefix))"),
    /* Key-value buckets, and variables. */
    ("CREATE TABLE entries (tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE, bucket BLOB NOT NULL,"
     "  key BLOB NOT NULL, value BLOB NOT NULL, PRIMARY KEY (tenant, bucket, key));"
     "CREATE TABLE variables (tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE, name TEXT NOT NULL,"
     "  value TEXT NOT NULL, updated_unix_ms INTEGER NOT NULL, PRIMARY KEY (tenant, name))"),
    "ALTER TABLE tokens ADD COLUMN expires_unix_ms INTEGER NOT NULL DEFAULT 0",
    /* An instance's state is charged in whole blocks. */
    ("UPDATE usage SET instance_bytes = instance_bytes +"
     "  (SELECT coalesce(sum((1024 - state_bytes % 1024) % 1024), 0) FROM instances i WHERE i.tenant = usage.tenant)"),
};

const struct schema store_schema = {migrations, COUNT_OF(migrations)};

bool schema_check_version(const struct schema *schema, const char *place, int64_t version, struct fault *fault)
{
    if (version >= 0 && version <= schema->count)
        return true;
    return fault_set(fault, FAULT_PRECONDITION,
                     "the database in %s has schema version %" PRId64
                     ", from a newer tenured; this one knows version %d",
                     place, version, schema->count);
}

static bool read_version(const struct schema *schema, struct database *database, int64_t *version, struct fault *fault)
{
    if (!database_read_number(database, "PRAGMA user_version", version, fault))
        return false;
    return schema_check_version(schema, "`state_dir`", *version, fault);
}

bool schema_check(const struct schema *schema, struct database *database, struct fault *fault)
{
    int64_t version;
    return read_version(schema, database, &version, fault);
}

static bool migrate_to(const struct schema *schema, struct database *database, int version, struct fault *fault)
{
    char set_version[48];
    snprintf(set_version, sizeof set_version, "PRAGMA user_version = %d", version);
    const char *const steps[] = {"BEGIN IMMEDIATE", schema->migrations[version - 1], set_version, "COMMIT"};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!database_script(database, steps[i], fault))
            return fault_prefix(fault, "cannot migrate to schema version %d: ", version);
    }
    return true;
}

bool schema_migrate(const struct schema *schema, struct database *database, struct fault *fault)
{
    int64_t found;
    if (!read_version(schema, database, &found, fault))
        return false;
    for (int version = (int)found + 1; version <= schema->count; version++) {
        if (!migrate_to(schema, database, version, fault))
            return false;
        if (found)
            log_line("daemon", "migrated the database to schema version %d", version);
    }
    return true;
}
