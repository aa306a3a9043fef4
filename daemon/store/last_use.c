/* The column `used`, which only PostgreSQL's table of instances has, and the table `uptime`. */
#include "daemon/store/last_use.h"

#include "base/text.h"
#include "config/name.h"
#include "daemon/store/instances.h"
#include "daemon/store/transaction.h"

enum { LAG_MS = 1000, MOST_DELETIONS = 256, MOST_OVERDUE_TENANTS = 1000 };

#define OF_INSTANCE " WHERE tenant = ?1 AND name = ?2"
#define THAT_EXPIRE " FROM instances WHERE tenant = ?1 AND idle_timeout_ms != 0"
#define IDLE_MS "extract(epoch FROM now() - used) * 1000"

/* A longer silence of all daemons is an outage, after which timeouts start anew. A shorter one goes unnoticed, so it is
 * added to them. */
#define LONGEST_SILENCE "interval '15 s'"
/* Calls could reach the tenant's instances from REACHABLE_SINCE until now. Whether a declared tenant is disabled is
 * known only to each daemon. */
#define IS_REACHABLE "origin = 0 AND suspended = 0 AND seen > now() - " LONGEST_SILENCE
#define REACHABLE_SINCE "greatest(since, standing_since)"
#define FLEET_REACHABLE_SINCE \
    "coalesce((SELECT " REACHABLE_SINCE " FROM uptime, tenants WHERE tenants.name = ?1 AND " IS_REACHABLE "), now())"
#define HAS_RUN_OUT(start) \
    "timeout_after(" start ", idle_timeout_ms) < (now() - " LONGEST_SILENCE ") AT TIME ZONE 'UTC'"

bool last_use_is_stale(const struct ledger *ledger, const char *name, bool *is_stale, struct fault *fault)
{
    int64_t answer = 0;
    bool ok = database_read_numbers(ledger->database, "SELECT " IDLE_MS " > ?3 FROM instances" OF_INSTANCE,
                                    CELLS(TEXT(ledger->tenant), TEXT(name), NUMBER(LAG_MS)), &answer, fault);
    *is_stale = answer;
    return ok;
}

bool last_use_note(const struct ledger *ledger, const char *name, struct fault *fault)
{
    return database_run(ledger->database, "UPDATE instances SET used = now()" OF_INSTANCE,
                        CELLS(TEXT(ledger->tenant), TEXT(name)), fault);
}

struct expired {
    size_t count;
    struct {
        char name[NAME_LONGEST + 1], module[NAME_LONGEST + 1];
        uint64_t state_bytes;
    } items[MOST_DELETIONS];
};

static bool take_expired(const struct database_row *row, void *context, struct fault *fault)
{
    (void)fault;
    struct expired *expired = context;
    TEXT_COPY(expired->items[expired->count].name, database_text(row, 0));
    TEXT_COPY(expired->items[expired->count].module, database_text(row, 1));
    expired->items[expired->count++].state_bytes = database_number(row, 2);
    return true;
}

bool last_use_expire(struct ledger *ledger, struct last_use_sweep *sweep, struct fault *fault)
{
    static const char statement[] =
        "SELECT name, module, state_bytes" THAT_EXPIRE "  AND idle_timeout_ms > 0 AND idle_timeout_ms < " IDLE_MS
        " - ?3"
        "  AND (idle_timeout_ms <= ?2 OR " HAS_RUN_OUT("greatest(used, " FLEET_REACHABLE_SINCE ")") ") LIMIT ?4";
    const struct cell *cells = CELLS(TEXT(ledger->tenant), NUMBER(sweep->reachable_ms),
                                     NUMBER(LAG_MS + sweep->longest_call_ms), NUMBER(MOST_DELETIONS));
    struct expired expired = {0};
    bool ok = database_query(ledger->database, statement, cells, take_expired, &expired, fault);
    for (size_t i = 0; ok && i < expired.count; i++) {
        State__Instance instance = STATE__INSTANCE__INIT;
        instance.name = expired.items[i].name;
        instance.module = expired.items[i].module;
        instance.state_bytes = expired.items[i].state_bytes;
        ok = instances_delete(ledger, &instance, fault);
    }
    int64_t has_more = 0;
    if (ok)
        ok = database_read_numbers(ledger->database, "SELECT 1" THAT_EXPIRE " LIMIT 1", CELLS(TEXT(ledger->tenant)),
                                   &has_more, fault);
    sweep->has_more = has_more;
    return ok;
}

static bool take_tenant(const struct database_row *row, void *tenants, struct fault *fault)
{
    (void)fault;
    name_set_add(tenants, database_text(row, 0));
    return true;
}

/* It looks at one instance of each tenant, however many are overdue or were kept by an outage. */
bool last_use_note_uptime(struct store *store, struct name_set *overdue, struct fault *fault)
{
    static const char statement[] =
        "WITH noted AS (UPDATE uptime SET seen = now(),"
        "    since = CASE WHEN seen > now() - " LONGEST_SILENCE " THEN since ELSE now() END,"
        "    searched = CASE WHEN searched > now() - interval '1 minute' THEN searched ELSE now() END RETURNING *)"
        "  SELECT name FROM noted, tenants, LATERAL (SELECT used, idle_timeout_ms FROM instances"
        "    WHERE tenant = tenants.name AND idle_timeout_ms > 0"
        "    ORDER BY timeout_after(used, idle_timeout_ms) LIMIT 1) earliest"
        "  WHERE (SELECT searched = now() FROM noted) AND " IS_REACHABLE
        "    AND " HAS_RUN_OUT("greatest(used, " REACHABLE_SINCE ")") " LIMIT ?";
    return database_query(store->watcher, statement, CELLS(NUMBER(MOST_OVERDUE_TENANTS)), take_tenant, overdue, fault);
}
