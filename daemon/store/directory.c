/* The lock on the directory is an advisory one, and a tenant's is on its row. */
#include "daemon/store/directory.h"

#include "config/host.h"
#include "config/option.h"
#include "daemon/store/shared_schema.h"

#include <stdio.h>

/* ---- Locks */

bool directory_lock(struct database *database, struct fault *fault)
{
    return database_run(database, "SELECT pg_advisory_xact_lock(hashtext('tenure directory'))", NULL, fault);
}

bool directory_lock_tenant(struct database *database, const char *name, struct fault *fault)
{
    return database_run(database, "SELECT 1 FROM tenants WHERE name = ? FOR NO KEY UPDATE", CELLS(TEXT(name)), fault);
}

/* The statement gives the incarnation and the count of migrations, and may give one more number. */
static bool find_tenant(struct database *database, const char *statement, const struct ledger *ledger, int64_t *more,
                        struct fault *fault)
{
    int64_t numbers[3] = {-1};
    if (!database_read_numbers(database, statement, CELLS(TEXT(ledger->tenant)), numbers, fault))
        return false;
    if (numbers[0] != ledger->incarnation)
        return fault_set(fault, FAULT_NOT_FOUND, "tenant \"%s\" has been deleted", ledger->tenant);
    *more = numbers[2];
    return shared_schema_check(numbers[1], fault);
}

bool directory_check_tenant(struct database *database, const struct ledger *ledger, struct fault *fault)
{
    static const char statement[] = "SELECT incarnation, " SHARED_MIGRATION_COUNT " FROM tenants WHERE name = ?";
    return find_tenant(database, statement, ledger, &(int64_t){0}, fault);
}

bool directory_try_tenant(struct database *database, const struct ledger *ledger, bool *is_locked_out,
                          struct fault *fault)
{
    static const char statement[] =
        "SELECT incarnation, " SHARED_MIGRATION_COUNT ","
        "  (SELECT 1 FROM tenants WHERE name = ?1 FOR NO KEY UPDATE SKIP LOCKED) FROM tenants WHERE name = ?1";
    int64_t has_lock = true;
    bool ok = find_tenant(database, statement, ledger, &has_lock, fault);
    *is_locked_out = !has_lock;
    return ok;
}

bool directory_lock_declared(struct database *database, struct fault *fault)
{
    static const char statement[] = "SELECT 1 FROM tenants WHERE origin != 0 ORDER BY name FOR NO KEY UPDATE";
    return directory_lock(database, fault) ? database_run(database, statement, NULL, fault) : false;
}

/* ---- Hosts */

/* `settings` are KEY=VALUE lines. */
static void find_hosts(const char *settings, char hosts[OPTION_TEXT_SIZE])
{
    static const char key[] = "hosts=";
    *hosts = 0;
    for (const char *end; (end = strchr(settings, '\n')); settings = end + 1)
        if (strncmp(settings, key, strlen(key)) == 0)
            snprintf(hosts, OPTION_TEXT_SIZE, "%.*s", (int)(end - settings - strlen(key)), settings + strlen(key));
}

bool directory_put_hosts(struct database *database, const char *tenant, const char *settings, struct fault *fault)
{
    static const char put[] = "INSERT INTO hosts VALUES (?, ?) ON CONFLICT DO NOTHING";
    char hosts[OPTION_TEXT_SIZE];
    find_hosts(settings, hosts);
    bool ok = database_run(database, "DELETE FROM hosts WHERE tenant = ?", CELLS(TEXT(tenant)), fault);
    struct bytes item;
    struct host host;
    for (const char *rest = hosts; ok && option_list_next(&rest, &item);)
        if (host_parse_pattern(item, &host))
            ok = database_run(database, put, CELLS(TEXT(host.name), TEXT(tenant)), fault);
    return ok;
}

bool directory_drop_unnamed_hosts(struct database *database, struct fault *fault)
{
    static const char statement[] =
        "DELETE FROM hosts WHERE tenant IN (SELECT name FROM tenants WHERE origin != 0 AND settings = '')";
    return database_run(database, statement, NULL, fault);
}
