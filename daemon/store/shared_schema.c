/* Each transaction that alters what daemons keep in memory takes the next `revision`, and lists in `changes` what it
 * touched. Triggers do that as it commits. So revisions become visible in order, and the lock on the counter is never
 * held while the server waits for a daemon. */
#include "daemon/store/shared_schema.h"

#include "daemon/base/log.h"
#include "daemon/store/schema.h"

#define QUOTED(number) #number
#define DIGITS(number) QUOTED(number)

#define WATCH(table, kind, column)                                                     \
    "CREATE CONSTRAINT TRIGGER note_change AFTER INSERT OR UPDATE OR DELETE ON " table \
    "  DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note_change('" kind "', '" column "');"

/* They follow all of the store's own. Add to the end, and never change one that has been released. Once the store adds
 * a column to a table that has gained one here, its position varies, so statements must name the columns. */
static const char *const migrations[] = {
    ("ALTER TABLE tenants ADD COLUMN incarnation INTEGER GENERATED ALWAYS AS IDENTITY;"
     "ALTER TABLE instances ADD COLUMN used timestamptz NOT NULL DEFAULT now();"
     "CREATE INDEX declared_tenants ON tenants (name) WHERE origin != 0;"
     "CREATE INDEX tokens_by_tenant ON tokens (tenant);"
     "CREATE TABLE hosts (host TEXT PRIMARY KEY, tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE);"
     "CREATE INDEX hosts_by_tenant ON hosts (tenant);"
     "CREATE TABLE daemons (id TEXT PRIMARY KEY, host TEXT NOT NULL, pid INTEGER NOT NULL, version TEXT NOT NULL,"
     "  started timestamptz NOT NULL, seen timestamptz NOT NULL)"),
    ("CREATE TABLE fleet (revision INTEGER NOT NULL);"
     "INSERT INTO fleet VALUES (0);"
     "CREATE TABLE changes (kind TEXT, name TEXT, revision INTEGER NOT NULL, PRIMARY KEY (kind, name));"
     "CREATE INDEX changes_by_revision ON changes (revision);"
     "CREATE FUNCTION note_change() RETURNS trigger LANGUAGE plpgsql AS $$"
     "  DECLARE taken INTEGER := nullif(current_setting('tenure.revision', true), '');"
     "  BEGIN"
     "    IF taken IS NULL THEN"
     "      UPDATE fleet SET revision = revision + 1 RETURNING revision INTO taken;"
     "      PERFORM set_config('tenure.revision', taken::text, true);"
     "      DELETE FROM changes WHERE revision <= taken - " DIGITS(
         SHARED_REVISIONS_KEPT) ";"
                                "    END IF;"
                                "    INSERT INTO changes VALUES (TG_ARGV[0], to_jsonb(coalesce(NEW, OLD)) ->> "
                                "TG_ARGV[1], taken)"
                                "      ON CONFLICT (kind, name) DO UPDATE SET revision = taken WHERE changes.revision "
                                "!= taken;"
                                "    RETURN NULL;"
                                "  END $$"),
    WATCH("tenants", "tenant", "name"),
    WATCH("tokens", "token", "hash"),
    WATCH("hosts", "host", "host"),
    WATCH("modules", "tenant", "tenant"),
    WATCH("variables", "tenant", "tenant"),
    WATCH("routes", "tenant", "tenant"),
    ("CREATE TABLE uptime (since timestamptz NOT NULL, seen timestamptz NOT NULL, searched timestamptz NOT NULL);"
     "INSERT INTO uptime VALUES (now(), now(), now());"
     "CREATE FUNCTION timeout_after(start timestamptz, timeout_ms INTEGER) RETURNS timestamp LANGUAGE sql IMMUTABLE"
     "  AS $$ SELECT (start AT TIME ZONE 'UTC') + least(timeout_ms, 1e13) * interval '1 ms' $$;"
     "CREATE INDEX instances_by_expiry ON instances (tenant, timeout_after(used, idle_timeout_ms))"
     "  WHERE idle_timeout_ms > 0;"
     "ALTER TABLE tenants ADD COLUMN standing_since timestamptz NOT NULL DEFAULT now();"
     "CREATE FUNCTION note_standing() RETURNS trigger LANGUAGE plpgsql AS $$"
     "  BEGIN NEW.standing_since := now(); RETURN NEW; END $$;"
     "CREATE TRIGGER note_standing BEFORE UPDATE ON tenants FOR EACH ROW"
     "  WHEN (OLD.suspended != NEW.suspended OR OLD.origin != NEW.origin) EXECUTE FUNCTION note_standing()"),
};

static const struct schema fleet_schema = {migrations, COUNT_OF(migrations)};

static bool migrate(struct database *database, const char *name, const struct schema *schema, struct fault *fault)
{
    static const char set_version[] =
        "INSERT INTO schema_versions VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET version = ?2";
    int64_t found = 0;
    if (!database_read_numbers(database, "SELECT version FROM schema_versions WHERE name = ?", CELLS(TEXT(name)),
                               &found, fault))
        return false;
    if (!schema_check_version(schema, "`store`", found, fault))
        return false;
    if (found == schema->count)
        return true;
    for (int version = (int)found + 1; version <= schema->count; version++)
        if (!database_script(database, schema->migrations[version - 1], fault))
            return fault_prefix(fault, "cannot migrate to schema version %d: ", version);
    log_line("daemon", "migrating the %s's tables to schema version %d", name, schema->count);
    return database_run(database, set_version, CELLS(TEXT(name), NUMBER(schema->count)), fault);
}

bool shared_schema_migrate(struct database *database, struct fault *fault)
{
    static const char prologue[] =
        "SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(hashtext('tenure migration'));"
        "CREATE TABLE IF NOT EXISTS schema_versions (name TEXT PRIMARY KEY, version INTEGER NOT NULL)";
    if (!database_run(database, "BEGIN IMMEDIATE", NULL, fault) || !database_script(database, prologue, fault))
        return false;
    if (!migrate(database, "store", &store_schema, fault) || !migrate(database, "fleet", &fleet_schema, fault))
        return false;
    return database_run(database, "COMMIT", NULL, fault);
}

bool shared_schema_check(int64_t migration_count, struct fault *fault)
{
    if (migration_count == store_schema.count + fleet_schema.count)
        return true;
    return fault_set(fault, FAULT_UNAVAILABLE, "the database in `store` now has the schema of another tenured version");
}
